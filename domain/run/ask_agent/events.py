"""The events of a question to the agent."""

from domain.values import Actor, Digest, Event, Problem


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


AskAgentEvent = QuestionAsked | QuestionAnswered
