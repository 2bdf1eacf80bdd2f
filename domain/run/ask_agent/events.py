"""The events of a question to the agent."""

from domain.values import Actor, Digest, Event, Problem


class QuestionAsked(Event):
    """A person at a review or a form asked the Run's agent a question."""

    kind = "run.question_asked"
    request: str
    """The id of the review or form at which the question was asked."""
    question: Digest
    by: Actor
    slot: str
    session: str | None


class QuestionAnswered(Event):
    """The agent answered the question, or could not."""

    kind = "run.question_answered"
    answer: Digest | None = None
    undone: bool = False
    """The agent changed the worktree while it answered, and the change was undone."""
    problem: Problem | None = None


AskAgentEvent = QuestionAsked | QuestionAnswered
