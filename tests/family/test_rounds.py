"""The rounds of a consensus. There is one slot, so its participants work in turn."""

import json

import pytest

from domain.refusals import Invalid
from tests.rig.flows import node, result_block, work
from tests.rig.stage import refused


def consensus(participants="ab", then="done", **keys):
    listed = [{"id": name, "runner": name} for name in participants]
    terms = {"prompt": "Plan.", "participants": listed, "material_axes": ["rounding", "storage"]}
    return node("plan", "consensus", then, **terms, **keys)


def start(stage, **keys):
    build = work("done", input={"requires": [{"artifact": "consensus_plan", "inline": True}]})
    bindings = {name: stage.runner(f"as-{name}") for name in "ab"}
    return stage.launch(consensus(then="work", **keys), build, bindings=bindings)


def speak(run, *said):
    """Has each live child reply in turn. Returns the orders that they were given."""
    orders = []
    for child, words in zip(run.children, said, strict=True):
        orders.append(child.prepare().work)
        child.say(words)
    return orders


def verdict(rounding="agree"):
    return result_block(
        {"axes": {"rounding": rounding, "storage": "agree"}, "critique": "Use cents"}
    )


def test_a_critique_leads_to_a_second_round_that_agrees_and_is_synthesised(stage):
    run = start(stage, rounds={"mode": "iterate", "max": 3}, synthesizer="b")
    assert all(each.read_only for each in speak(run, "A first", "B first"))
    speak(run, verdict(), verdict("disagree"))
    for order, own in zip(
        speak(run, "A revised", "B revised"), ("A first", "B first"), strict=True
    ):
        assert "a on the draft of b:\nUse cents" in order.text
        assert f"Your last draft:\n{own}" in order.text
    speak(run, verdict(), verdict())

    [synthesis] = speak(run, "The joint plan")
    assert synthesis.agent.config.name == "as-b"
    assert "A revised" in synthesis.text and "B revised" in synthesis.text
    assert run.artifact("consensus_plan") == "The joint plan" and "The joint plan" in run.prompt
    assert "## a: disagrees rounding" in run.artifact("debate_log")


def test_a_person_runs_another_round_with_a_note_and_then_picks_a_draft(stage):
    def disagree(*drafts):
        [order, _] = speak(run, *drafts)
        speak(run, verdict("disagree"), verdict("disagree"))
        return order.text, json.loads(stage.text(run.request.question.debate))["round"]

    run = start(stage)
    assert disagree("A first", "B first")[1] == 1
    run.answer("again", "Mind the yen")
    told, round = disagree("A second", "B second")
    assert "Mind the yen" in told and round == 2
    assert run.answer("pick:b").artifact("consensus_plan") == "B second"


def test_a_synthesis_that_fails_goes_to_a_person(stage):
    run = start(stage)
    speak(run, "A", "B")
    speak(run, verdict(), verdict())
    speak(run, "")
    assert run.problem.code == "synthesis_failed"
    with refused("invalid_values"):
        run.answer("resolve", " ")
    assert run.answer("resolve", "Store cents").artifact("consensus_plan") == "Store cents"


@pytest.mark.parametrize("count", [1, 17])
def test_it_takes_two_to_sixteen_participants(stage, count):
    with pytest.raises(Invalid, match="16"):
        stage.flow(consensus([f"p{n}" for n in range(count)]))
