import pytest

from tests.network.site import NO_LOOKUPS, serving
from tests.rig.product import Product


@pytest.fixture(scope="module")
def site():
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def product(site):
    with Product(network_hold_seconds=0.2, max_concurrent_runs=50) as own:
        own.env |= NO_LOOKUPS | {"HTTP_PROXY": f"http://127.0.0.1:{site.port}"}
        yield own.start()
        assert not own.bugs(), own.bugs()
