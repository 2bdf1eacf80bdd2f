import pytest

from tests.forges.journeys import Journeys
from tests.rig.forges import Gitea, GitLab


@pytest.fixture(scope="module", params=[Gitea, GitLab])
def server(request):
    with request.param() as serving:
        yield serving


class TestJourneys(Journeys):
    pass
