"""Work on the host, and what it uses."""

from typing import Literal

from domain.budget import Spending, Usage
from domain.limits import Resource
from domain.run.outcomes import Outcome
from domain.values import Digest, Event

GitWork = Literal["land", "publish", "merge", "hand_over", "take_back"]
Work = (
    Literal["prepare", "remake", "set_up", "restore", "agent", "ask", "command", "compare"]
    | Literal["read_setup"]
    | GitWork
)


EndReason = Literal["stop", "park", "interrupt"]


Standing = Literal["open", "answered", "settled"]


class JobOrdered(Event):
    """The intent. The host performs each number at most once."""

    kind = "run.job_ordered"
    number: int
    work: Work
    host: str


class JobEndRequested(Event):
    kind = "run.job_end_requested"
    reason: EndReason


class UsageReported(Event):
    """What the job has used so far."""

    kind = "run.usage_reported"
    usage: Usage


class BudgetWarned(Event):
    kind = "run.budget_warned"
    spending: Spending


class BudgetRaised(Event):
    kind = "run.budget_raised"
    spending: Spending


class LimitRaised(Event):
    """For this Run, and for its children."""

    kind = "run.limit_raised"
    resource: Resource
    limit: int


class JobEnded(Event):
    kind = "run.job_ended"
    number: int
    outcome: Outcome
    context_tokens: int | None = None
    """The size of its agent's conversation."""
    said: Digest | None = None
    """By the agent of a Run that serves another, which gets this if it fails."""


class PermissionTracked(Event):
    kind = "run.permission_tracked"
    request: str
    action: Digest
    standing: Standing


class AgentParked(Event):
    kind = "run.agent_parked"


class AgentWoken(Event):
    kind = "run.agent_woken"
