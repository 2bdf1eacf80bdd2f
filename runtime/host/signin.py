"""Runs an agent's own sign-in on the terminal, with the runner's home as its home."""

import os

from domain.runner import RunnerConfig
from runtime.host.places import Places
from runtime.host.sandbox.sandbox import Box
from schemas.host.orders import Agent


async def sign_in(places: Places, config: RunnerConfig, command: list[str]) -> int:
    """A sign-in sees no project, and has the machine's network, since a browser may call it."""
    home = places.runner_home(config)
    agent = Agent(config=config.but(command=tuple(command)))
    terminal = {"TERM": os.environ.get("TERM", "dumb")}
    box = places.agent_box(Box(cwd=home, env=terminal, shares_network=True), agent, home)
    async with places.sandbox.spawn(box, command, None, None, None) as process:
        code = await process.wait()
    places.runner_home(config)
    return code
