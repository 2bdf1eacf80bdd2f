"""The CLI spells out its choices, since importing the domain would double its start-up."""

from typing import get_args

from domain import access, admission, forge, promotion, request
from domain.policy import modes, rules
from domain.task import events, relations, schedule
from tests.manual.generating import CLI

KNOWN = (
    *(access.Role, admission.Priority, events.Triage, forge.ForgeKind, modes.Mode),
    *(promotion.Method, relations.RelationKind, request.Remember, rules.Effect, schedule.Overlap),
)


def choices(command):
    for each in getattr(command, "commands", {}).values():
        yield from choices(each)
    for each in command.params:
        yield set(get_args(each.type_descriptor.annotation)) - {"none"}


def test_the_cli_offers_every_choice_that_the_domain_has():
    offered = list(choices(CLI))
    assert [each for each in KNOWN if set(get_args(each)) not in offered] == []
