"""Questions to the agent, at a review or a form."""

from typing import Annotated

from pydantic import AfterValidator

from domain.budget import Usage
from domain.values import Problem
from schemas.api.base import Body, Page, Text, View, not_blank


class NewQuestion(Body):
    text: Annotated[Text, AfterValidator(not_blank)]


class QuestionView(View):
    number: int
    text: str
    by: str
    answered: bool
    answer: str = ""
    undone: bool = False
    """The agent changed the worktree while it answered, and that was put back."""
    problem: Problem | None = None


class Questions(Page[QuestionView]):
    hindrance: str | None
    """Why no question can be asked now."""
    expected: Usage | None
    """What the agent has to read before it answers the next one. Its reply comes on top."""
