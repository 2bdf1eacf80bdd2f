import pytest

from tests.network.site import serving


@pytest.fixture(scope="module")
def site():
    with serving() as server:
        yield server
