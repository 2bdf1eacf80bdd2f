"""Gates, and the evidence that promotion needs."""

import pytest

from commands.run import actions
from schemas.api.evidence import NewReport
from schemas.flow.package import PackedFile
from tests.rig.flows import agent, command, gates, human, loop, node, produces, result_block, work
from tests.rig.stage import refused


def judgment(verdict, confidence=1):
    return result_block({"verdict": verdict, "confidence": confidence})


def test_judged_gates_see_the_diff_and_need_enough_confidence(stage):
    judged = gates(("skill_check", {"command": "/audit"}), ("ai_judgment", {"prompt": "Judge."}))
    build = command("work", "make", pre_finish=judged)
    run = stage.launch(flow=stage.flow(build, verdict_calibration={"confidence_min": 0.7}))
    run.end(tree="a", diff="+fresh")
    assert run.prompt.startswith("/audit") and "+fresh" in run.prompt

    run.say(judgment("pass", 0.9)).say(judgment("pass", 0.5))
    assert (run.status, run.evidence) == ("failed", {"gate1": "passed", "gate2": "failed"})


def test_a_person_can_be_a_gate_without_approving_the_run(stage):
    run = stage.launch(work("done", pre_finish=gates(("human_review", {})))).end(tree="a")
    run.answer("approve")
    with refused("not_approved"):
        run.do(actions.promote)


def test_an_outside_result_counts_for_one_commit(stage):
    def report(commit):
        run.do(actions.report, NewReport(gate="gate1", commit=commit, passed=True))

    run = stage.launch(work("review", pre_finish=gates(("external_check", {}))), human("review"))
    with refused("not_awaited"):
        report("commit-of-base")
    assert run.end(tree="a").status == "waiting"
    with refused("wrong_commit", "not the code"):
        report("commit-of-base")
    report("commit-of-a")

    assert run.answer("approve").do(actions.promote).merge_target().status == "waiting"
    with refused("wrong_commit"):
        report("commit-of-a")
    report("commit-of-merged")
    assert run.land().status == "done"


def test_nobody_waits_for_an_outside_result_that_is_only_advice(stage):
    run = stage.launch(work("done", pre_finish=gates(("external_check", {"mode": "advisory"}))))
    assert run.end(tree="a").request.question.kind == "review"


def test_the_final_reviews_gate_runs_first_and_again_on_a_moved_target(stage):
    last = human("review", pre_finish=gates(("command_check", {"command": "make test"})))
    last["finish"]["human"]["decisions"].append("escalate")
    last["transitions"]["escalate"] = "senior"
    run = stage.launch(work("review"), last, human("senior")).end(tree="a").end()
    assert (run.request.question.kind, run.evidence) == ("review", {"gate1": "passed"})

    run.answer("approve").do(actions.promote).merge_target().fail()
    assert (run.problem.code, run.state.job) == ("check_failed", None)


def test_a_check_that_passed_before_a_rework_broke_the_test_holds_promotion(stage):
    routes = {"success": "review", "failure": "work"}
    check = command("check", "make test", routes, "check", rework=loop("work", 0))
    run = stage.launch(work("check"), check, human("review", "work")).end(tree="a").end()
    assert run.evidence["check"] == "passed"

    run.answer("rework").end(tree="broken").fail()
    assert (run.request.question.kind, run.evidence["check"]) == ("escalation", "failed")
    with refused("flow_unfinished"):
        run.do(actions.promote)


def test_a_loop_that_runs_out_into_done_still_needs_its_evidence(stage):
    routes = {"success": "report", "failure": "work", "spent": "done"}
    check = command("check", "false", routes, "check", rework=loop("work", 1, onExhaustion="spent"))
    needed = produces("report", "test_report", requiredFor=["merge"])
    run = stage.launch(work("check"), check, command("report", "true", output=needed))
    run.end(tree="a").fail().end().fail()
    assert run.blockers == ["check_failed", "evidence_missing", "not_approved"]
    with refused("check_failed"):
        run.do(actions.promote)


def test_an_agents_report_that_went_stale_blocks_and_offers_the_way_back(stage):
    report = work("format", output=produces("report", "test_report", requiredFor=["review"]))
    run = stage.launch(report, command("format", "make format", "review"), human("review"))
    run.say("All good").end(tree="formatted")
    assert "report is stale: the code changed" in run.problem.message

    run.answer("reenter").say("Still good").end().answer("approve")
    assert run.do(actions.promote).land().status == "done"


def test_a_forbidden_change_still_fails_its_gate_in_a_run_that_carries_on(stage):
    guard = gates(("artifact_required", {"must_not_touch": ["*.md"]}))
    failed = stage.launch(command("work", "make", pre_finish=guard)).end(tree="a").fail()
    run = failed.relaunch().end()
    assert (run.work.old, run.work.new) == ("base", "a")
    assert run.fail().problem.code == "gate_failed"


@pytest.mark.parametrize(("written", "status"), [({"notes": b"x"}, "review"), ({}, "failed")])
def test_a_gate_can_require_an_artifact(stage, written, status):
    guard = gates(("artifact_required", {"inputArtifacts": ["notes"]}))
    notes = produces("notes", "generic_file", path="notes.md")
    run = stage.launch(work("done", output=notes, pre_finish=guard))
    run.end(tree="a", files={name: PackedFile(body=each) for name, each in written.items()})
    assert run.status == status


def deciding(*decisions):
    routes = dict.fromkeys(decisions, "done")
    return node("ask", "human", routes, finish={"human": {"decisions": decisions}})


@pytest.mark.parametrize(
    ("asking", "decision"),
    [
        (deciding("yes", "no"), "no"),
        (deciding("reject"), "reject"),
        (human("ask", settings={"plan_review": {"plan_document_artifact": "plan"}}), "approve"),
    ],
)
def test_neither_a_no_nor_an_approved_plan_approves_the_code(stage, asking, decision):
    run = stage.launch(work("ask", output=produces("plan", "plan")), asking).say("A plan", "a")
    run.answer(decision)
    with refused("not_approved"):
        run.do(actions.promote)


def test_a_failing_judgment_is_not_the_evidence_that_a_merge_requires(stage):
    made = produces("opinion", "ai_judgment", requiredFor=["merge"])
    judge = agent("judge", "", {"success": "done", "failure": "done"}, "judge", output=made)
    run = stage.launch(work("judge"), judge).end(tree="a").say(judgment("fail"))
    with refused("check_failed", "opinion does not pass"):
        run.do(actions.promote)
