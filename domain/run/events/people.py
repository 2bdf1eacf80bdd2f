"""A Run and the people who attend to it."""

from typing import Literal

from domain.budget import Spending
from domain.request import Question
from domain.run.events.flow import Routed
from domain.values import Event

Notice = Literal["host_pressure", "agent_silent", "agent_repeating"]


HaltReason = (
    Literal[
        "node", "gate", "final_review", "interrupted", "over_budget", "setup_changed", "crashed"
    ]
    | Literal["no_changes", "loop_spent", "blocked", "runner_paused"]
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


class NoticeWavedOn(Event):
    kind = "run.notice_waved_on"
    notice: HaltReason


class HaltLifted(Event):
    kind = "run.halt_lifted"
