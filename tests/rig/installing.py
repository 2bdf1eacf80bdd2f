"""Installs Signoff outside the checkout, as a user does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.rig.repository import Repository

CHECKOUT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def uv(*arguments):
    subprocess.run([UV, "--quiet", *map(str, arguments)], check=True, umask=0o022)


def public_python():
    """One that an ordinary user can run too, which one under /root is not."""
    for folder in [Path(sys.executable).resolve().parent, *map(Path, os.get_exec_path())]:
        python = (folder / "python3").resolve()
        if python.exists() and all(each.stat().st_mode & 0o001 for each in python.parents):
            new_enough = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
            if subprocess.run(new_enough).returncode == 0:
                return python
    raise AssertionError("Root needs a Python 3.11 outside /root to try an ordinary user's install")


def install(product, requirement):
    """Into the product's own environment, over whatever release is there."""
    venv = product.folder / "venv"
    if not venv.exists():
        uv("venv", "--python", public_python() if os.geteuid() == 0 else sys.executable, venv)
    python = venv / "bin/python"
    options = ("--link-mode=copy", "--reinstall-package=signoff", "--python", python)
    uv("pip", "install", *options, requirement)
    # As pip would leave it. A user who cannot write here would compile it all at each start.
    compiling = "import signoff.cli, signoff.host, signoff.server, signoff.stack"
    subprocess.run([python, "-Ic", compiling], check=True, umask=0o022)
    product.program = venv / "bin/signoff"


def install_checkout(product, source="git URL"):
    """The files as they are now, committed or not, from a "git URL" or a "wheel"."""
    listed = Repository(CHECKOUT).git(
        "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    )
    names = [name for name in listed.split("\0") if (CHECKOUT / name).is_file()]
    copy = Repository(
        product.folder / "source", {name: (CHECKOUT / name).read_bytes() for name in names}
    )
    requirement = f"git+{copy.path.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", product.folder / "dist", copy.path)
        [requirement] = (product.folder / "dist").glob("*.whl")
    install(product, requirement)
    shutil.rmtree(copy.path)
