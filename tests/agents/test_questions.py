"""Signoff's tools, and the agents' own ways to ask."""

import pytest

from tests.agents.runner import allow, next_card
from tests.agents.steps import QUESTION

SECRET = "dummy-secret-of-26-letters"


def test_it_gets_an_answer_a_secret_privileges_and_an_answer_that_comes_late(runner, model):
    counts = 'confined wc -c "$SIGNOFF_SECRETS/TOKEN"'
    steps = ("ask", "secret TOKEN", counts, "elevate expr 4000 + 321", "write new.txt", "wonder")
    run = runner.launch(*steps, mode="run-it-yourself")

    question = next_card(run, "question")
    assert question["title"] == QUESTION and model.turns[0].mentions("ask_human")
    question.answer("plum").reaches("delivered")
    next_card(run, "secret").answer("provide", text=SECRET).reaches("delivered")
    next_card(run, "elevation").answer("grant").reaches("delivered")

    late = next_card(run, "question")
    run.wait(lambda: late["parked"] and not run.processes())
    late.answer("answer", text="quince").reaches("delivered")
    next_card(run, "review")

    last = model.turns[-1]
    results = "\n".join(last.results)
    assert "answered: plum" in results and f"{len(SECRET)} /" in results and "4321" in results
    assert last.mentions("answered: quince") and "quince" not in results
    assert not any(each.mentions(SECRET) for each in model.asked)


@pytest.mark.parametrize("preset", ["claude"])
def test_claudes_own_question_is_answered_in_its_turn(runner, model):
    run = runner.launch("elicit")

    question = next_card(run, "question")
    assert question["title"] == QUESTION
    question.answer("plum").reaches("delivered")

    (result,) = run.wait(lambda: model.turns[-1].results)
    assert "plum" in result and "fig" not in result


@pytest.mark.parametrize("preset", ["codex"])
def test_codexs_own_question_steers_its_turn_or_outlasts_it(runner, model):
    run = runner.launch("elicit", "write new.txt", "elicit")

    busy = run.request("permission")
    run.request("question").answer("answer", text="medlar").reaches("delivered")
    allow(busy)

    late = next_card(run, "question")
    run.wait(lambda: late["parked"] and not run.processes())
    assert late["title"] == QUESTION and model.turns[-1].mentions("medlar")
    late.answer("plum").reaches("delivered")
    next_card(run, "review")
    assert model.turns[-1].mentions("answered: plum")
