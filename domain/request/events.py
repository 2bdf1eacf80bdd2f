"""The events of a request. Saving an answer and delivering it are separate facts."""

from datetime import datetime
from typing import Literal

from domain.request.values import Answer, Question
from domain.values import Actor, Event

Ending = Literal["withdrawn", "undelivered", "outcome_unknown"]
DeliveryFailure = Literal["delivery_unavailable", "backpressure"]


class RequestOpened(Event):
    kind = "request.opened"
    project: str
    task: str
    run: str = ""
    """Empty for a request about a task, which only its assignee may answer."""
    job: int | None = None
    """The job whose agent waits for the answer. `None` if Signoff itself is asking."""
    question: Question
    assignee: Actor | None = None
    origin: Actor | None = None
    """Who asked, or launched the Run. `None` if that person may not approve this."""
    at: datetime


class RequestAssigned(Event):
    kind = "request.assigned"
    assignee: Actor | None


class AnswerSaved(Event):
    kind = "request.answer_saved"
    answer: Answer
    reused_from: str | None = None


class DeliveryAttempted(Event):
    kind = "request.delivery_attempted"
    number: int


class DeliveryReported(Event):
    """The result of an attempt. If `hindrance` is empty, the host took the answer."""

    kind = "request.delivery_reported"
    number: int
    hindrance: DeliveryFailure | None
    diagnostic: str = ""


class RetryRequested(Event):
    kind = "request.retry_requested"


class AnswerDelivered(Event):
    kind = "request.answer_delivered"


class ActionFinished(Event):
    kind = "request.action_finished"
    status: str


class RequestParked(Event):
    """The agent was ended on purpose while it waited. The request can still be answered."""

    kind = "request.parked"


class RequestEnded(Event):
    kind = "request.ended"
    ending: Ending
    reason: str = ""
    maybe_allowed: bool = False
    """The installation that this one was restored from may have answered the request."""


class AnswerSetAside(Event):
    """The answer may serve one identical request, in a worktree that still has this tree."""

    kind = "request.answer_set_aside"
    tree: str


class AnswerReused(Event):
    kind = "request.answer_reused"
    request: str


class AnswerExpired(Event):
    """The answer may serve no other request."""

    kind = "request.answer_expired"


RequestEvent = (
    RequestOpened
    | RequestAssigned
    | AnswerSaved
    | DeliveryAttempted
    | DeliveryReported
    | RetryRequested
    | AnswerDelivered
    | ActionFinished
    | RequestParked
    | RequestEnded
    | AnswerSetAside
    | AnswerReused
    | AnswerExpired
)
