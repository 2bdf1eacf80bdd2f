"""Asks, shows and answers a request of the toy kind. `test_kinds.py` runs this as a program."""

from commands import delivery
from commands.access import caller
from domain.action import Action
from projections.inbox import KEY
from signoff.cli.inbox.request import describe
from tests.requests.showing import shown
from tests.rig.flows import agent
from tests.rig.stage import Stage, refused
from web.rendering.templates import TEMPLATES

PAGE = TEMPLATES.from_string(
    '{% import "parts/request.html" as card %}'
    "{{ card.subject(request, none) }}{{ card.form(request, rights) }}"
)

stage = Stage()
run, member = stage.launch(agent("work", "")), stage.person("ann")
action = Action(kind="other", title="www.example.com")
request = run.ask("", kind="deployment", action=action, options=(), assessment=None)

view = shown(stage, request)
assert view.card.headline == f"Deploy {KEY} to www.example.com?"
for_admin = PAGE.render(request=view, rights=stage.do(caller))
for_member = PAGE.render(request=view, rights=stage.do(caller, actor=member))
assert all(words in for_admin for words in ("Server", "Customers will see it.", "Ship it"))
assert "Ship it" not in for_member and "Only an admin of the project can deploy." in for_member
describe(None, view.model_copy(update={"run_id": None}))

with refused("role_needed"):
    request.by(member).answer("ship")
request.answer("ship")
assert run.state.policy.hosts_decided["www.example.com"].allowed

[pending] = stage.do(delivery.pending_answers)
print(stage.do(delivery.attempt, pending).order.body.text)
