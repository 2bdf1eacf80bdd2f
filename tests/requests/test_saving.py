"""The decisions of a request's own stream: given these events, an answer adds those."""

from datetime import UTC, datetime
from functools import reduce

import pytest

from domain.request import events as e
from domain.request.state import evolve, save_answer
from domain.request.values import Answer, Question
from domain.values import Actor
from tests.rig.stage import ALLOW_OR_DENY, refused

NOW = datetime(2030, 1, 1, tzinfo=UTC)
QUESTION = Question(kind="permission", title="ls", options=ALLOW_OR_DENY)
ASKED = e.RequestOpened(project="p", task="t", run="r", job=1, question=QUESTION, at=NOW)
DENIAL = Answer(option="deny", text="Not that.", by=Actor(id="a", name="Ann"), at=NOW)
SAVED = e.AnswerSaved(answer=DENIAL)
BOB = Actor(id="b", name="Bob")


def given(*events):
    return reduce(evolve, events, None)


def test_an_answer_to_an_agent_is_saved_and_not_yet_delivered():
    assert save_answer(given(ASKED), DENIAL) == [SAVED]


def test_an_answer_to_signoff_itself_is_delivered_at_once():
    assert save_answer(given(ASKED.but(job=None)), DENIAL) == [SAVED, e.AnswerDelivered()]


def test_an_answer_to_a_parked_agent_is_kept_for_when_it_asks_again():
    events = save_answer(given(ASKED, e.RequestParked()), DENIAL)
    assert events == [SAVED, e.RequestEnded(ending="undelivered")]
    request = given(ASKED, e.RequestParked(), *events)
    assert request.is_reusable and request.problem.code == "resume_pending"


@pytest.mark.parametrize("later", [(), (e.AnswerDelivered(),)])
@pytest.mark.parametrize("again", [DENIAL, DENIAL.but(by=BOB), DENIAL.but(text="")])
def test_the_same_answer_again_adds_nothing(again, later):
    assert save_answer(given(ASKED, SAVED, *later), again) == []


@pytest.mark.parametrize("change", [{"option": "allow"}, {"text": "Later."}, {"values": "digest"}])
def test_the_first_answer_wins_over_any_other(change):
    with refused("already_answered", "Ann chose “Deny” first."):
        save_answer(given(ASKED, SAVED), DENIAL.but(by=BOB, **change))


def test_an_option_that_was_not_offered_is_refused():
    with refused("option_not_offered", "allow, deny"):
        save_answer(given(ASKED), DENIAL.but(option="maybe"))


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("withdrawn", "no_longer_pending"),
        ("undelivered", "session_ended"),
        ("outcome_unknown", "outcome_unknown"),
    ],
)
def test_a_request_that_has_ended_takes_no_answer(ending, code):
    with refused(code):
        save_answer(given(ASKED, e.RequestEnded(ending=ending)), DENIAL)
