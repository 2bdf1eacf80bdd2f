"""Questions to the agent, at a review or a form."""

from domain.budget import Usage
from domain.values import Problem
from schemas.api.base import Body, NonBlank, Page, View


class NewQuestion(Body):
    text: NonBlank


class QuestionView(View):
    number: int
    text: str
    by: str
    answered: bool
    answer: str = ""
    undone: bool = False
    """True if the agent changed the worktree while it answered, and the change was undone."""
    problem: Problem | None = None


class Questions(Page[QuestionView]):
    hindrance: str | None
    """Why no question can be asked now."""
    expected: Usage | None
    """The cost of what the agent must read before its next answer, without the reply itself."""
