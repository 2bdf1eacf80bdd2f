"""A person is asked to accept a task that somebody else has assigned to them."""

from domain.request.choices import Card
from domain.request.kinds import Kind
from domain.request.values import Option, Question

ACCEPT = Option(id="accept", kind="proceed", label="Accept")
DECLINE = Option(id="decline", kind="decline", label="Decline")


def ask(title: str) -> Question:
    return Question(kind="assignment", title=title, options=(ACCEPT, DECLINE), criticality="low")


class Assignment(Kind):
    card = Card(icon="person", headline="{origin} assigned {key} to {assignee}")
    offers_task = True


KIND = Assignment()
