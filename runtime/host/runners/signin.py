"""Runs an agent's own sign-in on the terminal, with the runner's home as its home."""

import os

from domain.runner import RunnerConfig
from runtime.host.context import HostContext
from runtime.host.sandbox.sandbox import SandboxSpec
from schemas.host.orders import Agent


async def sign_in(context: HostContext, config: RunnerConfig, command: list[str]) -> int:
    """Runs the sign-in command, and returns its exit code.

    A sign-in sees no project, and has the machine's network, since a browser may call it.
    """
    home = context.runner_home(config)
    agent = Agent(config=config.but(command=tuple(command)))
    terminal = {"TERM": os.environ.get("TERM", "dumb")}
    spec = context.agent_spec(SandboxSpec(cwd=home, env=terminal, shares_network=True), agent, home)
    async with context.sandbox.spawn(spec, command, None, None, None) as process:
        code = await process.wait()
    context.runner_home(config)
    return code
