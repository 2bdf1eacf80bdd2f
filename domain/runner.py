"""A runner is a configured ACP agent. Its state says whether it can take work."""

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
    """Whether the agent follows a script and has no model. Pages label such a runner, and it is
    never the default.
    """
    sandbox: bool = True
    env: dict[str, str] = {}
    """Environment variables that are not secret. Secret ones are encrypted outside the ledger."""
    hosts: Entries | None = None
    """The hosts of the model provider, which the agent may always reach. It is `None` for a runner
    that release 0.1.0 stored.
    """
    mounts: tuple[str, ...] = ()
    """Further paths that the agent may read."""
    writable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    """Paths in the worktree that the agent sees as empty, because it would run them unasked."""
    asking_mode: str | None = None
    """The ACP mode in which the agent asks for permission. If that cannot be set, it does not run.
    """
    model: str | None = None
    session_meta: dict[str, JsonValue] = {}
    shared_files: tuple[str, ...] = ()
    """Sign-in files in the agent's home that all its Runs share, so that refreshing a token works.
    """

    def provider_hosts(self, secrets: Mapping[str, str] = {}) -> tuple[str, ...]:
        """Returns the configured hosts, and those of any addresses in the runner's variables."""
        variables = {**self.env, **secrets}.items()
        addresses = (value for name, value in variables if not name.lower().endswith("_proxy"))
        return (*(self.hosts or ()), *hosts_in_urls(addresses))


NO_RUNNER = RunnerConfig(name="none", command=("false",))
"""The placeholder runner of a Run whose Flow calls no agent, when no runner is configured."""


def may_nest(runner: RunnerConfig) -> bool:
    """Returns whether the agent may start a sandbox of its own, as Codex and unknown agents may."""
    return runner.preset in ("codex", None) and not runner.scripted


def require_measured(runner: RunnerConfig, *budgets: Budget) -> None:
    """Refuses a budget that is only in dollars if the runner reports no cost to count."""
    limits = {measure for budget in budgets for measure, limit in budget if limit}
    if runner.preset in REPORT_NO_COST and limits == {"cost_usd"}:
        advice = "so a budget in dollars cannot stop it. Add a limit of `tokens` or `minutes`."
        raise Invalid("cost_unknown", f"{runner.name} reports no cost, {advice}")


class RunnerConfigured(Event):
    kind = "runner.configured"
    config: RunnerConfig


class RunnerPaused(Event):
    """`run` hit a spent quota or an expired sign-in, or found the runner already paused."""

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
    """The Runs that are paused until the runner resumes."""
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
