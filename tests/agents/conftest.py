import socket

import psutil
import pytest

from signoff.presets import PRESETS
from tests.agents.model import Model
from tests.agents.runner import Runner
from tests.rig.product import Product


@pytest.fixture(scope="session")
def product():
    """A test that kills a part of it starts that part again."""
    for name, addresses in psutil.net_if_addrs().items():
        if name != "lo" and any(each.family != socket.AF_PACKET for each in addresses):
            pytest.exit("Real agents call their makers' servers. Use `make test-agents`.", 2)
    with Product(agent_start_seconds=90, tool_wait_seconds=3, elevation="env") as shared:
        shared.up()
        yield shared
        assert not shared.bugs(), shared.bugs()


@pytest.fixture(params=PRESETS)
def preset(request):
    return request.param


@pytest.fixture
def model():
    with Model() as serving:
        yield serving


@pytest.fixture
def new_runner(product, preset, model):
    """Not added yet."""
    runner = Runner(product, preset, model)
    yield runner
    for run in runner.runs:
        run.do("stop")


@pytest.fixture
def runner(new_runner):
    return new_runner.add("--no-check")
