"""A Run and the people who attend to it."""

from typing import Literal

from domain.budget import Spending
from domain.limits import Excess
from domain.request import Question
from domain.run.events.flow import Routed
from domain.values import Actor, Digest, Event, Problem, Value

Notice = Literal["host_pressure", "agent_silent", "agent_repeating"]


HaltReason = (
    Literal[
        "node", "gate", "final_review", "interrupted", "over_budget", "setup_changed", "crashed"
    ]
    | Literal["no_changes", "loop_spent", "blocked", "runner_paused", "over_limit"]
    | Literal["conflict", "remote", "guarded", "consensus", "setup_secrets", "unresolved"]
    | Notice
)


class RunHalted(Event):
    """The Flow waits for a person."""

    kind = "run.halted"
    request: str
    reason: HaltReason
    question: Question
    routes: dict[str, Routed] = {}
    """Where some of the options lead."""
    spending: Spending | None = None
    excess: Excess | None = None
    about: tuple[str, ...] = ()
    """The remarks on the remote that it tells of."""


class NoticeWavedOn(Event):
    kind = "run.notice_waved_on"
    notice: HaltReason


class HaltLifted(Event):
    kind = "run.halt_lifted"


class QuestionAsked(Event):
    kind = "run.question_asked"
    request: str
    """The gate at which it was asked."""
    question: Digest
    by: Actor
    slot: str
    session: str | None


class QuestionAnswered(Event):
    kind = "run.question_answered"
    answer: Digest | None = None
    undone: bool = False
    """The agent changed the tree while it answered, and that was put back."""
    problem: Problem | None = None


class TakenOver(Event):
    kind = "run.taken_over"
    by: Actor
    halt: RunHalted | None


class WorktreeHandedOver(Event):
    """All is committed. The owner's own commits are counted from here."""

    kind = "run.worktree_handed_over"
    commit: str


class Sent(Value):
    """Commits from another machine."""

    head: str
    pack: Digest


class ReturnRequested(Event):
    kind = "run.return_requested"
    sent: Sent | None = None
    released: bool = False
    stops: bool = False


class ReturnRefused(Event):
    kind = "run.return_refused"
    problem: Problem


class TakeoverEnded(Event):
    kind = "run.takeover_ended"
    problem: Problem | None = None
