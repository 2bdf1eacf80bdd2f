"""A toy kind: an agent asks whether it may deploy. `test_kinds.py` copies it among the others."""

from domain.request.choices import AdminOnly, Card
from domain.request.kinds import Effects, Kind
from domain.request.values import DENY, Option
from domain.run.events import HostDecided

SHIP = Option(id="ship", kind="allow_once", label="Ship it")


class Deployment(Kind):
    card = Card(icon="export", headline="Deploy {key} to {title}?", title_label="Server")
    caution = "Customers will see it."

    def prepare(self, question, now):
        return question.but(options=(SHIP, DENY))

    def admin_for(self, option):
        return AdminOnly(of="project", to="deploy") if option == SHIP else None

    def effects(self, reply, now):
        return Effects(run=[HostDecided(host=reply.question.title, allowed=reply.chosen.allows)])


KIND = Deployment()
