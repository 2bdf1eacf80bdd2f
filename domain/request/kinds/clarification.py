"""A person asks one other person about a task. A blocking question holds the task's launch."""

from collections.abc import Sequence

from domain.request.choices import Card, TextBox
from domain.request.kinds import Kind
from domain.request.values import ANSWER, Criticality, Option, Question

YES_NO = tuple(Option(id=id, kind="suggestion", label=id.capitalize()) for id in ("yes", "no"))


def ask(title: str, format: str, choices: Sequence[str], *, blocking: bool) -> Question:
    listed = tuple(Option(id=each, kind="suggestion", label=each) for each in choices)
    options = {"text": (ANSWER,), "yes_no": YES_NO, "choice": listed}[format]
    criticality: Criticality = "high" if blocking else "low"
    return Question(kind="clarification", title=title, options=options, criticality=criticality)


class Clarification(Kind):
    card = Card(
        icon="question",
        headline="{origin} asks {assignee} about {key}",
        text=TextBox(label="Your answer", placeholder="Your words, for the agent"),
    )
    is_from_a_person = True


KIND = Clarification()
