"""What the buttons of a request say, and which of them must be confirmed."""

import pytest

from commands.run import actions
from domain.request.values import Option
from domain.run.jobs import outcomes as o
from tests.requests.showing import shown
from tests.rig.flows import agent, human
from tests.rig.stage import ALLOW_OR_DENY, refused

WORK = agent("work", "")
ALWAYS = Option(id="always", kind="allow_always", label="Sure")


def labels(stage, request):
    return [each.label for each in shown(stage, request).choices]


def by_option(stage, request):
    return {each.option: each for each in shown(stage, request).choices}


def test_signoffs_grant_and_rules_replace_the_agents_own_always(stage):
    request = stage.launch(WORK).ask("npm test", options=(*ALLOW_OR_DENY, ALWAYS))
    assert labels(stage, request) == [
        "Allow once",
        "Deny",
        "Allow for this conversation",
        "Always allow `npm test` in this project",
        "Always deny `npm test` in this project",
    ]


def test_an_agents_option_is_labelled_by_what_it_does(stage):
    misleading = Option(id="no", kind="allow_once", label="Cancel")
    request = stage.launch(WORK).ask("ls", options=(misleading, *ALLOW_OR_DENY))
    assert labels(stage, request)[:3] == ["Allow once: “Cancel”", "Allow once: “Allow”", "Deny"]


def test_an_answered_request_shows_every_option_and_offers_none(stage):
    request = stage.launch(WORK).ask("npm test", options=(*ALLOW_OR_DENY, ALWAYS))
    request.answer("always")
    assert labels(stage, request) == ["Allow once", "Deny", "Always allow: “Sure”"]
    assert all(each.disabled for each in shown(stage, request).choices)


def interrupted(stage):
    return stage.launch(WORK).do(actions.interrupt).end(o.Stopped()).request


@pytest.mark.parametrize("workspace", ["rewind-to-node-checkpoint", "fresh-attempt"])
def test_a_restart_that_discards_work_must_be_confirmed(stage, workspace):
    request, values = interrupted(stage), {"workspace": workspace}
    restart = by_option(stage, request)["restart"]
    assert restart.discards(values) and "discards work" in restart.confirmation
    with refused("confirmation_needed"):
        request.answer("restart", values=values)
    request.answer("restart", values=values, confirm=True)


@pytest.mark.parametrize(
    ("option", "workspace"), [("restart", "keep"), ("resume", "fresh-attempt")]
)
def test_an_answer_that_keeps_the_work_needs_no_confirmation(stage, option, workspace):
    request, values = interrupted(stage), {"workspace": workspace}
    assert not by_option(stage, request)[option].discards(values)
    request.answer(option, values=values)


def test_stopping_is_always_confirmed(stage):
    stop = by_option(stage, interrupted(stage))["stop"]
    assert stop.confirmation.startswith("Stop this Run?") and not stop.discards_if


def test_only_rework_asks_what_becomes_of_the_worktree(stage):
    review = human("review", back="work", rework={"workspacePolicies": ["keep", "fresh-attempt"]})
    request = stage.launch(agent("work", "", "review"), review).end(tree="new").request
    choices = by_option(stage, request)
    assert (choices["approve"].fields, choices["approve"].confirmation) == ((), None)
    assert choices["rework"].fields == ("workspace",)
    assert choices["rework"].discards({"workspace": "fresh-attempt"})
