import gc
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.rig.browser import chromium, open_page
from tests.rig.product import Product
from tests.rig.stage import Stage

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

DRILLS = (
    "tests/cli/test_installation.py",
    "tests/upgrades/test_released.py",
    "tests/backup/",
    "tests/chaos/",
    "tests/recovery/",
    "tests/guards/test_fuzzing.py",
    "tests/flows/test_real_projects.py",
    "tests/forges/test_publishing.py",
    "tests/cli/test_starting.py",
    "tests/upgrades/test_starting.py",
    "tests/pages/test_hosts.py",
    "tests/runs/test_slots.py",
)
"""They install, kill, restore or fuzz whole installations, and run with the slower tests."""
SLOWEST = (
    *DRILLS,
    "tests/domain/test_engine_properties.py",
    "tests/simulation/",
    "tests/pages/",
    "tests/git/",
)
"""These start first, so that no worker is left alone with a long file at the end."""
COLD_CLI = ("tests/cli/", "tests/agents/")
"""Here each CLI call starts the `signoff` program afresh, as a shell does."""


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(DRILLS):
            item.add_marker("drill")
    items.sort(key=lambda item: [not item.nodeid.startswith(each) for each in SLOWEST])


def pytest_collection_finish():
    """The property tests make much garbage. Collecting it need not walk all that is imported."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    Product.forks_cli = not item.nodeid.startswith(COLD_CLI)


@pytest.fixture
def stage():
    """The handlers on an in-memory ledger. Tests of rules use this, and need no services."""
    return Stage()


@pytest.fixture(scope="session")
def product():
    """Shared, so a test may add to it but never stop or break it."""
    with Product(max_concurrent_runs=200) as shared:
        yield shared.start()
        assert not shared.bugs(), shared.bugs()


@pytest.fixture
def own_product():
    """Starts an installation with these settings, for a test to break as it likes."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Product(**settings)).start()


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, product):
    signed_in = open_page(browser, product.post("/signin-links")["url"])
    yield signed_in
    signed_in.context.close()
