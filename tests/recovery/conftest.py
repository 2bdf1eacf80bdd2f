import pytest

from tests.rig.product import Product, Run


@pytest.fixture(scope="module")
def installation(request):
    """One for each module, with that module's SETTINGS."""
    with Product(**getattr(request.module, "SETTINGS", {})) as product:
        yield product.start()


@pytest.fixture
def product(installation):
    """A test may break it. The next one finds it whole again, with every slot free."""
    yield installation
    installation.up()
    for run in installation.get("/runs")["items"]:
        if run["status"] not in ("stopped", "failed"):
            installation.post(f"/runs/{run['id']}/stop")
            Run(installation, run["id"]).reaches("stopped")
