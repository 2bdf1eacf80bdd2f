from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.rig.product import Product

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def product():
    """Shared, so a test may add to it but never stop or break it."""
    with Product(max_concurrent_runs=200) as shared:
        yield shared.start()
        assert "Traceback" not in shared.log("server") + shared.log("host")


@pytest.fixture
def own_product():
    """Starts an installation with these settings, for a test to break as it likes."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Product(**settings)).start()
