"""Structured results, verdicts, and what a node is given by earlier nodes."""

import json

import pytest

from tests.rig.flows import agent, command, loop, produces, result_block, work

TRIAGE = {
    "fields": [{"name": "size", "type": "enum", "options": ["small", "large"], "required": True}]
}


def result(**keys):
    return {"result": {"schema": "./triage.json", "required": True, **keys}}


def launch_with_schema(stage, *nodes, **keys):
    return stage.launch(flow=stage.flow(*nodes, files={"triage.json": TRIAGE}, **keys))


def test_the_last_block_of_an_agent_decides_the_route_and_is_the_runs_result(stage):
    triage = work({"small": "a", "large": "b"}, output=result(), decide={"from": "output.size"})
    nodes = [triage, command("a", "true"), command("b", "true")]
    run = launch_with_schema(stage, *nodes, result={"export": {"from": ["work"]}})
    last = result_block({"size": "large"}).replace("signoff:", "maister:")
    run.say(f"{result_block({'size': 'small'})}\n{last}")
    assert (run.node, json.loads(stage.text(run.state.result))) == ("b", {"size": "large"})


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (result_block({"size": "huge"}), "size: Choose one of: small, large"),
        (result_block(["small"]), "must be a JSON object"),
        ("```json signoff:output\n{\n```", "is not JSON"),
        ("No block.", "A result is required"),
    ],
)
def test_a_result_that_does_not_fit_is_retried_with_the_error_and_then_fails(stage, reply, fault):
    run = launch_with_schema(stage, work("done", output=result(on_mismatch="retry")))
    for _ in range(2):
        assert fault in run.say(reply).prompt
    assert (run.say(reply).status, run.problem.code) == ("failed", "result_mismatch")


def test_a_result_that_does_not_fit_can_take_a_route_of_its_own(stage):
    triage = work({"success": "done", "odd": "mend"}, output=result(on_mismatch="odd"))
    assert launch_with_schema(stage, triage, agent("mend", "")).say("No block.").node == "mend"


@pytest.mark.parametrize(
    ("verdict", "status", "evidence"),
    [
        ('"pass", "confidence": 0.9, "reasons": ["tidy"]', "review", "passed"),
        ('"pass", "confidence": 2', "failed", "failed"),
        ('"pass", "confidence": NaN', "failed", "failed"),
        ('"fail", "confidence": 0.95', "failed", "failed"),
    ],
)
def test_a_judge_sends_work_onward_only_if_it_is_sure_that_the_work_passes(
    stage, verdict, status, evidence
):
    cases = [{"when": "confidence >= 0.8", "target": "sure"}]
    routes = {"sure": "done", "unsure": {"end": "failed", "reason": "Unsure"}}
    decide = {"from": "verdict", "cases": cases, "default": "unsure"}
    run = stage.launch(work("judge"), agent("judge", "", routes, "judge", decide=decide))
    run.end(tree="a").say('I have looked. {"verdict": ' + verdict + "}")
    assert (run.status, run.evidence) == (status, {"judge": evidence})


def test_a_failing_judge_sends_its_reasons_back(stage):
    verdict = result_block({"verdict": "fail", "confidence": 1, "reasons": ["No tests"]})
    run = stage.launch(work("judge"), agent("judge", "", type="judge", rework=loop("work", 1)))
    assert run.end(tree="a").say(verdict).prompt.endswith("- No tests")
    assert run.end(tree="b").say(verdict).request.question.kind == "escalation"


def test_a_missing_input_fails_the_node_before_it_acts(stage):
    maker = command("make", "true", "use", output=produces("file", "generic_file", path="absent"))
    run = stage.launch(maker, command("use", "true", input={"requires": ["file"]})).end()
    assert (run.status, run.problem.code) == ("failed", "input_missing")


def test_named_conversations_continue_and_slots_pick_their_runner(stage):
    run = stage.launch(
        agent("a", "", "b", session="talk"),
        agent("b", "", "c", session="talk"),
        agent("c", "", "d", session="talk", session_policy="new_session"),
        agent("d", "", settings={"runner": "second"}),
        bindings={"second": stage.runner("other")},
    )
    ordered = []
    for name in "abcd":
        ordered.append((run.work.session, run.work.agent.config.name))
        run.open_session(name).end(tree=name)
    assert ordered == [(None, "agent"), ("a", "agent"), (None, "agent"), (None, "other")]
