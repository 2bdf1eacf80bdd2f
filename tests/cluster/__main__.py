"""Runs this folder's tests in a network namespace that reaches nothing. It takes root."""

import sys

from tests.agents.__main__ import install, sealed

if __name__ == "__main__":
    sys.exit(sealed(install(agents=False), "tests/cluster", *sys.argv[1:]))
