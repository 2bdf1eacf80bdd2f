import pytest

from runtime.embedded.programs import BUBBLEWRAP, Programs
from signoff.home import Home


@pytest.fixture(scope="session")
def programs():
    (found := Programs(Home.current().programs, print)).require(BUBBLEWRAP)
    return found
