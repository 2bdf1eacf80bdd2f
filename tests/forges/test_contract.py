import pytest

from tests.forges.contract import Contract
from tests.rig.forges import GitHub, GitLab


@pytest.fixture(params=[GitHub, GitLab])
def server(request):
    with request.param() as serving:
        yield serving


class TestStandIn(Contract):
    pass
