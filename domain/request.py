"""Something that a person must decide. Saving an answer and delivering it are separate facts."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, assert_never

from domain.assessment import Assessment
from domain.form import Field
from domain.policy.verdict import Verdict
from domain.refusals import Gone, Invalid, Refusal
from domain.values import Actor, Digest, Event, Problem, Stream, Value

AgentKind = Literal["permission", "question", "elevation", "secret", "delegation", "network"]
TaskKind = Literal["clarification", "assignment"]
RequestKind = (
    AgentKind
    | TaskKind
    | Literal["review", "form", "interrupt", "budget", "escalation", "consensus"]
)
Remember = Literal["conversation", "project"]
Criticality = Literal["low", "medium", "high", "critical"]
Ending = Literal["withdrawn", "undelivered", "outcome_unknown"]
RequestState = Literal["open", "saved", "delivered", "reused"] | Ending
Hindrance = Literal["delivery_unavailable", "backpressure"]
Asker = Literal["agent", "set-up", "check", "command"]

DUE_HOURS: dict[Criticality, float] = {"critical": 1, "high": 4, "medium": 24, "low": 72}
ADVICE = {
    "delivery_unavailable": "The host did not reply. The answer is kept and sent again by itself; "
    "if the host is down, run `signoff up`.",
    "backpressure": "The host is paused until its backlog drains. The answer is kept, and is "
    "confirmed when the host reads the agent again.",
    "resume_pending": "The parked work is being resumed, and the answer is kept for it. An answer "
    "about a tool call serves only if the agent asks for exactly that action again.",
    "session_ended": "The agent or command ended before it heard an answer. Recover the Run; it "
    "may ask again.",
    "no_longer_pending": "The Run has moved on, so this request needs no answer. Open the Run to "
    "see where it stands.",
    "outcome_unknown": "The agent's turn ended before it confirmed the answer. Check the "
    "transcript and the diff to see whether the action ran.",
}


class Option(Value):
    id: str
    kind: str
    label: str

    @property
    def allows(self) -> bool:
        return self.kind.startswith("allow")

    def means(self, other: "Option") -> bool:
        """An id alone is not enough: the next process may give it to the opposite choice."""
        return (self.id, self.kind) == (other.id, other.kind)


class Question(Value):
    """What is put to a person."""

    kind: RequestKind
    title: str
    options: tuple[Option, ...]
    node: str | None = None
    criticality: Criticality = "medium"
    assignees: tuple[str, ...] = ()
    """By name. It goes to the first of them who may answer."""
    due_hours: float | None = None
    problem: Problem | None = None
    fields: tuple[Field, ...] = ()
    document: Digest | None = None
    """A plan to read, in Markdown."""
    log: Digest | None = None
    """What a check printed, or a judge or a reviewer found."""
    debate: Digest | None = None
    action: Digest | None = None
    """A permission's action, as a blob. Two actions are identical if their digests are."""
    assessment: Assessment | None = None
    verdict: Verdict | None = None
    """What the mode and the rules said when it was asked."""
    secret: str | None = None
    """The name of the one that is asked for."""
    tree: str | None = None
    """The git tree that the question is about, where that is known."""
    may_have_run: bool = False
    asker: Asker = "agent"
    """What asked, if a job did. Only a `network` request can come from anything but an agent."""


class Answer(Value):
    option: str
    text: str = ""
    values: Digest | None = None
    confirmed: bool = False
    """The person has agreed that work may be discarded."""
    by: Actor
    at: datetime
    rule: str | None = None
    """What decided it, where no person did."""


class RequestOpened(Event):
    kind = "request.opened"
    project: str
    task: str
    run: str = ""
    """With none, it is put to its assignee alone."""
    job: int | None = None
    """The job whose agent waits for the answer. With none, Signoff itself is asking."""
    question: Question
    assignee: Actor | None = None
    origin: Actor | None = None
    """Who asked, or launched the Run. Nobody, if that person may not approve this."""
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
    """What came of an attempt. With no hindrance, the host took the answer."""

    kind = "request.delivery_reported"
    number: int
    hindrance: Hindrance | None
    diagnostic: str = ""


class RetryRequested(Event):
    kind = "request.retry_requested"


class AnswerDelivered(Event):
    kind = "request.answer_delivered"


class ActionFinished(Event):
    kind = "request.action_finished"
    status: str


class RequestParked(Event):
    """Its agent was ended on purpose before any answer was sent. It can still be answered."""

    kind = "request.parked"


class RequestEnded(Event):
    kind = "request.ended"
    ending: Ending
    reason: str = ""
    maybe_allowed: bool = False
    """The installation that this one was restored from may have had an answer to it."""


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


@dataclass(frozen=True, kw_only=True)
class Request:
    project: str
    task: str
    run: str = ""
    job: int | None = None
    question: Question
    assignee: Actor | None = None
    origin: Actor | None = None
    at: datetime
    state: RequestState = "open"
    end_reason: str = ""
    maybe_allowed: bool = False
    answer: Answer | None = None
    reused_from: str | None = None
    attempts: int = 0
    retries: int = 0
    last_report: DeliveryReported | None = None
    parked: bool = False
    left_tree: str | None = None
    expired: bool = False
    action_status: str | None = None

    @property
    def person(self) -> Actor | None:
        """Whose inbox it is in. With nobody, or somebody who cannot answer, it is everybody's."""
        return self.assignee or self.origin

    @property
    def due(self) -> datetime:
        """Past it, the request is marked. No time-out ever answers."""
        hours = self.question.due_hours or DUE_HOURS[self.question.criticality]
        return self.at + timedelta(hours=hours)

    @property
    def chosen(self) -> Option | None:
        chosen = self.answer and self.answer.option
        return next((each for each in self.question.options if each.id == chosen), None)

    @property
    def sent(self) -> Option | None:
        """Where it offers "once", an agent is told that, so that it goes on asking."""
        if self.chosen and self.chosen.kind == "allow_always":
            return next((o for o in self.question.options if o.kind == "allow_once"), self.chosen)
        return self.chosen

    @property
    def was_told_always(self) -> bool:
        """A person chose the agent's own "always", and the agent offered no "once"."""
        return bool(self.sent and self.sent.kind == "allow_always")

    @property
    def can_be_carried(self) -> bool:
        """Hearing its answer authorises no action, so a restored agent can simply be told it."""
        return self.is_reusable and not (
            self.question.kind == "permission" or self.allows_an_action
        )

    @property
    def allows_an_action(self) -> bool:
        """An answer about a host allows none. The Run keeps it, and each job is ordered with it."""
        allowed = self.chosen.allows if self.chosen else self.maybe_allowed
        return allowed and self.question.kind != "network"

    @property
    def is_reusable(self) -> bool:
        """It has an answer that no agent heard, and that may still serve."""
        return self.state == "undelivered" and bool(self.answer) and not self.expired

    @property
    def in_inbox(self) -> bool:
        return self.state in ("open", "saved") or self.is_reusable

    @property
    def may_have_run(self) -> bool:
        """The host runs an elevated command itself, so it may know an end that no agent heard."""
        heard = self.state in ("delivered", "outcome_unknown")
        untold = self.question.kind == "elevation" and self.state != "delivered"
        return heard and self.allows_an_action and (untold or not self.action_status)

    @property
    def problem(self) -> Problem | None:
        """Why the answer has not arrived, or cannot."""
        code: str | None
        match self.state:
            case "saved":
                code = self.last_report.hindrance if self.last_report else None
            case "undelivered" if self.answer and self.expired:
                code = "no_longer_pending"
            case "undelivered":
                code = "resume_pending" if self.parked and self.answer else "session_ended"
            case "withdrawn":
                code = "no_longer_pending"
            case "outcome_unknown":
                code = "outcome_unknown"
            case "open" | "delivered" | "reused":
                code = None
        return Problem(code=code, message=self.end_reason or ADVICE[code]) if code else None


def save_answer(request: Request, answer: Answer) -> list[RequestEvent]:
    if request.answer and request.chosen:
        first = request.answer
        if (first.option, first.values, first.text) == (
            answer.option,
            answer.values,
            answer.text or first.text,
        ):
            return []  # A double click is no conflict. Other words are, or they would be lost.
        raise Refusal(
            "already_answered",
            f"{request.answer.by.name} chose “{request.chosen.label}” first.",
            answer={"option": request.answer.option, "by": request.answer.by.name},
        )
    if request.problem:
        raise Gone(request.problem.code, request.problem.message)
    offered = [option.id for option in request.question.options]
    if answer.option not in offered:
        raise Invalid("option_not_offered", f"Choose one of: {', '.join(offered)}.")
    saved = AnswerSaved(answer=answer)
    if request.job is None:
        return [saved, AnswerDelivered()]  # Signoff acts on it in the same append.
    return [saved, RequestEnded(ending="undelivered")] if request.parked else [saved]


def assign_request(request: Request, person: Actor | None) -> list[RequestEvent]:
    return [RequestAssigned(assignee=person)] if person != request.assignee else []


def retry_delivery(request: Request) -> list[RequestEvent]:
    if request.state == "open":
        raise Refusal("not_answered", "There is no saved answer to send. Answer the request first.")
    if request.state == "saved":
        return [RetryRequested()]
    if request.problem and request.problem.code != "resume_pending":
        raise Gone(request.problem.code, request.problem.message)
    return []


def confirm_delivery(request: Request) -> list[RequestEvent]:
    return [AnswerDelivered()] if request.state == "saved" or request.can_be_carried else []


def end_request(request: Request, ending: Ending, *, parked: bool = False) -> list[RequestEvent]:
    if request.state not in ("open", "saved"):
        return []
    if not parked:
        return [RequestEnded(ending=ending)]
    parking: list[RequestEvent] = [] if request.parked else [RequestParked()]
    return [*parking, RequestEnded(ending=ending)] if request.answer else parking


def expire_answer(request: Request) -> list[RequestEvent]:
    could_serve = request.state == "saved" or request.is_reusable
    return [AnswerExpired()] if could_serve and not request.expired else []


def can_serve(old: Request, new: Question) -> bool:
    """Whether an answer that was never heard may stand for a new question."""
    return (
        old.is_reusable
        and old.question.action == new.action
        and not (old.answer and old.answer.rule)  # A rule is applied afresh.
        and (new.kind != "permission" or (new.tree is not None and old.left_tree == new.tree))
        and not new.may_have_run
        and old.chosen is not None
        and any(old.chosen.means(option) for option in new.options)
    )


def evolve(request: Request | None, event: RequestEvent) -> Request:
    if isinstance(event, RequestOpened):
        assert request is None
        return Request(
            project=event.project, task=event.task, run=event.run, job=event.job, at=event.at,
            question=event.question, assignee=event.assignee, origin=event.origin,
        )  # fmt: skip
    assert request
    match event:
        case AnswerSaved():
            return replace(
                request, state="saved", answer=event.answer, reused_from=event.reused_from
            )
        case RequestAssigned():
            return replace(request, assignee=event.assignee)
        case DeliveryAttempted():
            return replace(request, attempts=event.number)
        case DeliveryReported():
            return replace(request, last_report=event)
        case RetryRequested():
            return replace(request, retries=request.retries + 1)
        case AnswerDelivered():
            return replace(request, state="delivered")
        case ActionFinished():
            return replace(request, action_status=event.status)
        case RequestParked():
            return replace(request, parked=True)
        case RequestEnded():
            ended = replace(request, state=event.ending, end_reason=event.reason)
            return replace(ended, maybe_allowed=event.maybe_allowed)
        case AnswerSetAside():
            return replace(request, left_tree=event.tree)
        case AnswerReused():
            return replace(request, state="reused")
        case AnswerExpired():
            return replace(request, expired=True)
        case _:
            assert_never(event)


REQUEST = Stream("request", Request, evolve)
