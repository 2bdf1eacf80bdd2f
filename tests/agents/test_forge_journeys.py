import pytest

from tests.forges.journeys import Journeys
from tests.rig.forges import Gitea, GitLab
from tests.rig.product import Product


@pytest.fixture(scope="module")
def product():
    """These Runs need the scripted agent, which the real agents' installation lacks."""
    with Product() as own:
        yield own.start()


@pytest.fixture(scope="module", params=[Gitea, GitLab])
def server(request):
    with request.param() as serving:
        yield serving


class TestJourneys(Journeys):
    pass
