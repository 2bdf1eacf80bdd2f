"""Saving an answer: the first one wins, and a request that has ended takes none."""

import pytest

from schemas.host import reports as r
from tests.rig.stage import refused


def test_the_first_answer_is_saved_and_becomes_pending_for_the_agent(stage):
    request = stage.launch().ask("make")
    request.answer("deny", text="Not now")
    assert (request.status, request.decision) == ("saved", ("deny", "owner"))
    assert request.state.answer.text == "Not now"


def test_repeating_the_saved_answer_records_nothing(stage):
    request = stage.launch().ask("make")
    request.answer("deny")
    position = stage.position
    request.answer("deny")
    assert stage.position == position


def test_a_saved_answer_locks_out_other_choices(stage):
    request = stage.launch().ask("make")
    request.answer("deny")
    with refused("already_answered"):
        request.answer("allow")


def test_an_option_that_was_not_offered_is_refused(stage):
    request = stage.launch().ask("make")
    with refused("option_not_offered"):
        request.answer("maybe")
    assert request.status == "open"


@pytest.mark.parametrize(
    ("ending", "code"), [("withdrawn", "no_longer_pending"), ("undelivered", "session_ended")]
)
def test_a_request_that_has_ended_takes_no_answer(stage, ending, code):
    request = (run := stage.launch()).ask("make")
    stage.report(r.Settled(job=run.job, request=request.id, state=ending))
    with refused(code):
        request.answer("allow")


def test_a_second_person_who_gives_the_same_answer_is_told_of_the_first(stage):
    ann, bob = stage.person("ann"), stage.person("bob")
    request = stage.launch().end(tree="a").request
    assert request.by(ann).answer("approve") is None
    assert request.by(bob).answer("approve").startswith("ann had already")
    with refused("already_answered"):
        request.by(bob).answer("approve", text="But mind the index")
