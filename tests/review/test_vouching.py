"""What the statement of a promotion vouches for."""

import pytest

from commands.run import actions
from domain.run.promotion.statement import Candidate, Statement, objection

LANDED = {
    "project": "project-0",
    "target": "main",
    "commit": "landed",
    "tree": "a",
    "parents": ("base",),
}


def statement_of(stage):
    [promoted] = stage.recorded("run.promoted")
    return Statement.model_validate_json(stage.text(promoted["statement"])).predicate


def objected(said, unchecked=False, autopilot=False, **other):
    found = objection(said, Candidate(**LANDED | other), unchecked=unchecked, autopilot=autopilot)
    return found and found.code


@pytest.mark.parametrize(
    ("other", "code"),
    [
        ({}, None),
        ({"commit": "rebuilt"}, None),
        ({"tree": "b"}, "not_approved"),
        ({"target": "release"}, "other_target"),
        ({"commit": "rebuilt", "parents": ("later",)}, "other_base"),
    ],
)
def test_a_statement_is_about_one_tree_on_one_base_and_branch(stage, other, code):
    stage.launch(test="true").end(tree="a").end().answer("approve").do(actions.promote).land()
    assert objected(statement_of(stage), **other) == code


def test_work_that_no_check_ran_on_is_vouched_for_only_on_request(stage):
    stage.launch().end(tree="a").answer("approve").do(actions.promote).land()
    said = statement_of(stage)
    assert (objected(said), objected(said, unchecked=True)) == ("not_checked", None)


def test_work_that_only_autopilot_approved_is_vouched_for_only_on_request(stage):
    stage.change(allow_autopilot=True)
    stage.launch(test="true", mode="autopilot").end(tree="a").end().land()
    said = statement_of(stage)
    assert (objected(said), objected(said, autopilot=True)) == ("no_person_approved", None)
