"""An orchestrator calls a delegation tool. Signoff's reply is delivered like a person's answer."""

from domain.policy import verdict as verdicts
from domain.request.choices import Card
from domain.request.kinds import Kind, Reply, Situation
from domain.request.values import Question


class Delegation(Kind):
    card = Card(icon="flow", shows_action=True)
    timeline = "The agent called"
    is_served_by_signoff = True

    def prepare(self, question: Question, now: Situation) -> Question:
        return question.but(verdict=verdicts.DELEGATION)

    def told(self, reply: Reply) -> str:
        return str(reply.values["reply"])


KIND = Delegation()
