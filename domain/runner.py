"""A configured ACP agent, and whether it can take work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import assert_never

from pydantic import Field, JsonValue

from domain.budget import Budget
from domain.network import Entries, hosts_in_urls
from domain.refusals import Invalid
from domain.values import Event, Problem, Stream, Value

REPORT_NO_COST = ("codex", "gemini")


class RunnerConfig(Value):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,39}$")
    command: tuple[str, ...] = Field(min_length=1, max_length=64)
    preset: str | None = None
    scripted: bool = False
    """Follows a script and has no model. Pages say so, and it is never the default."""
    sandbox: bool = True
    env: dict[str, str] = {}
    """Settings that are not secret. Secret ones are sealed outside the ledger."""
    hosts: Entries | None = None
    """The hosts of its model provider, which it may always reach. Release 0.1.0 stored none."""
    mounts: tuple[str, ...] = ()
    """Further paths that the agent may read."""
    writable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    """Paths in the worktree that it sees as empty, because it would run them unasked."""
    asking_mode: str | None = None
    """The ACP mode in which it asks. If it cannot be set, the agent does not run."""
    model: str | None = None
    session_meta: dict[str, JsonValue] = {}
    shared_files: tuple[str, ...] = ()
    """Sign-in files under the agent's home that all its Runs share, so that refresh works."""

    def provider_hosts(self, secrets: Mapping[str, str] = {}) -> tuple[str, ...]:
        """The hosts that it names, and those of the addresses in its variables."""
        variables = {**self.env, **secrets}
        addresses = (
            each for name, each in variables.items() if not name.lower().endswith("_proxy")
        )
        return (*(self.hosts or ()), *hosts_in_urls(addresses))


NO_RUNNER = RunnerConfig(name="none", command=("false",))
"""What a Run has when its Flow calls no agent and no runner is there to take."""


def may_nest(runner: RunnerConfig) -> bool:
    """Whether its agent may start a sandbox of its own. Codex does, and an unknown agent might."""
    return runner.preset in ("codex", None) and not runner.scripted


def require_measured(runner: RunnerConfig, *budgets: Budget) -> None:
    """A budget that nothing can trip would only seem to protect."""
    limits = {measure for budget in budgets for measure, limit in budget if limit}
    if runner.preset in REPORT_NO_COST and limits == {"cost_usd"}:
        advice = "so a budget in dollars cannot stop it. Add a limit of `tokens` or `minutes`."
        raise Invalid("cost_unknown", f"{runner.name} reports no cost, {advice}")


class RunnerConfigured(Event):
    kind = "runner.configured"
    config: RunnerConfig


class RunnerPaused(Event):
    """`run` met a spent quota or an expired sign-in, or came to a runner that already had."""

    kind = "runner.paused"
    run: str
    problem: Problem


class RunnerRetryScheduled(Event):
    kind = "runner.retry_scheduled"
    at: datetime


class RunnerResumed(Event):
    kind = "runner.resumed"


RunnerEvent = RunnerConfigured | RunnerPaused | RunnerRetryScheduled | RunnerResumed


@dataclass(frozen=True)
class Runner:
    config: RunnerConfig
    problem: Problem | None = None
    waiting: tuple[str, ...] = ()
    retry_at: datetime | None = None


def evolve(runner: Runner | None, event: RunnerEvent) -> Runner:
    if isinstance(event, RunnerConfigured):
        return replace(runner, config=event.config) if runner else Runner(config=event.config)
    assert runner
    match event:
        case RunnerPaused():
            return replace(runner, problem=event.problem, waiting=(*runner.waiting, event.run))
        case RunnerRetryScheduled():
            return replace(runner, retry_at=event.at)
        case RunnerResumed():
            return Runner(config=runner.config)
        case _:
            assert_never(event)


RUNNER = Stream("runner", Runner, evolve)
