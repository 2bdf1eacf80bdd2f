from tests.rig.flows import (
    agent,
    body,
    command,
    gates,
    human,
    latest,
    launch,
    loop,
    node,
    produces,
    replies,
)
from tests.rig.product import Run, script

JUNIT = (
    '<testsuite><testcase name="a"/>'
    '<testcase name="b"><failure message="1 != 2"/></testcase></testsuite>'
)


def test_gates_run_in_order_and_only_a_blocking_one_fails_the_run(product):
    checks = gates(
        ("command_check", {"command": "touch litter; false", "mode": "advisory"}),
        ("command_check", {"command": "test ! -e litter && echo too short; false"}),
        ("command_check", {"command": "true"}),
    )
    run = launch(product, command("work", "touch a", pre_finish=checks)).reaches("failed")
    assert run["problem"]["code"] == "gate_failed" and "too short" in run["problem"]["message"]
    assert list(latest(run)) == ["gate1", "gate2"]


def test_a_failed_gate_sends_the_work_back_until_the_paths_are_right(product):
    globs = gates(("artifact_required", {"must_touch": ["tests/**"], "must_not_touch": ["*.md"]}))
    code = "write('tests/deep/t'); write('README.md', 'hello\\n' if restored else 'x')"
    run = launch(product, agent("work", code, pre_finish=globs, rework=loop("work", 1))).reaches(
        "review"
    )
    assert run.transcript("prompt")[1].endswith("These may not be changed: README.md")


def test_judged_gates_see_the_diff_and_need_enough_confidence(product):
    sure, unsure = (script(replies({"verdict": "pass", "confidence": n})) for n in (0.9, 0.5))
    judged = gates(
        ("skill_check", {"command": "/audit", "prompt": sure}), ("ai_judgment", {"prompt": unsure})
    )
    work = command("work", "echo fresh > a", pre_finish=judged)
    run = launch(product, work, verdict_calibration={"confidence_min": 0.7}).reaches("failed")
    assert [each["passed"] for each in run["evidence"]] == [True, False]
    prompt = run.transcript("prompt")[0]
    assert prompt.startswith("/audit") and "+fresh" in prompt


def test_a_person_can_be_a_gate_without_approving_the_run(product):
    run = launch(product, command("work", "touch a", pre_finish=gates(("human_review", {}))))
    run.request("review").answer("approve")
    assert run.do("promote").json()["code"] == "not_approved"


def test_an_outside_result_counts_for_one_commit(product):
    repository = product.repository()
    work = command("work", "touch a", "review", pre_finish=gates(("external_check", {})))
    run = launch(product, work, human("review"), project=product.project(repository)).reaches(
        "waiting"
    )
    first = run["awaits"]["commit"]
    assert "not the code" in product.refused(
        "report", run.id, "gate1", "--commit", run["base"], "--pass"
    )
    product.cli("report", run.id, "gate1", "--commit", first, "--pass")
    run.approve()
    repository.commit({"theirs": "x"})
    run.do("promote")
    second = run.reaches("waiting")["awaits"]["commit"]
    assert (
        product.http.post(
            f"/runs/{run.id}/reports", json={"gate": "gate1", "commit": first, "passed": True}
        ).status_code
        == 409
    )
    product.post(f"/runs/{run.id}/reports", gate="gate1", commit=second, passed=True)
    run.reaches("done")


def test_the_final_reviews_gate_runs_first_and_again_on_a_moved_target(product):
    repository = product.repository()
    review = human("review", pre_finish=gates(("command_check", {"command": "test ! -e theirs"})))
    review["finish"]["human"]["decisions"].append("escalate")
    review["transitions"]["escalate"] = "senior"
    nodes = [command("work", "touch a", "review"), review, human("senior")]
    run = launch(product, *nodes, project=product.project(repository))
    run.request("review")
    assert latest(run) == {"gate1": "current"}
    run.approve()
    repository.commit({"theirs": "x"})
    run.do("promote")
    assert run.request("escalation")["reason"]["code"] == "check_failed"
    assert "a" not in repository.files()


def test_a_check_that_passed_before_a_rework_broke_the_test_holds_promotion(product):
    check = command(
        "check",
        "test ! -e broken",
        {"success": "review", "failure": "work"},
        "check",
        rework=loop("work", 0),
    )
    run = launch(
        product,
        agent("work", "write('broken' if restored else 'a')", "check"),
        check,
        human("review", "work"),
    )
    run.request("review").answer("rework")
    run.request("escalation")
    assert [(e["state"], e["passed"]) for e in run["evidence"] if e["node"] == "check"] == [
        ("superseded", True),
        ("current", False),
    ]
    assert run.do("promote").status_code == 409


def test_a_loop_that_runs_out_into_done_still_needs_its_evidence(product):
    routes = {"success": "report", "failure": "work", "spent": "done"}
    check = command("check", "false", routes, "check", rework=loop("work", 1, onExhaustion="spent"))
    report = command(
        "report", "true", output=produces("report", "test_report", requiredFor=["merge"])
    )
    run = launch(product, command("work", "touch a", "check"), check, report).reaches("review")
    assert [each["code"] for each in run["blockers"]] == [
        "check_failed",
        "evidence_missing",
        "not_approved",
    ]
    assert run.do("promote").status_code == 409


def test_an_agents_report_that_went_stale_blocks_and_offers_the_way_back(product):
    report = agent(
        "report",
        "say('All good')",
        "format",
        output=produces("report", "test_report", requiredFor=["review"]),
    )
    run = launch(product, report, command("format", "echo x > a", "review"), human("review"))
    request = run.request("escalation")
    assert "report is stale: the code changed" in request["reason"]["message"]
    request.answer("reenter")
    run.approve().promote()


def test_a_junit_report_is_counted_and_an_old_one_is_never_taken_for_new(product):
    project = product.project(product.repository({".gitignore": "junit.xml\n"}))
    write = command(
        "write",
        f"touch a; echo '{JUNIT}' > junit.xml",
        "again",
        output=produces("new", "test_report", path="junit.xml"),
    )
    again = command(
        "again", "true", type="check", output=produces("old", "test_report", path="junit.xml")
    )
    run = launch(product, write, again, project=project).reaches("review")
    assert latest(run) == {"new": "current", "again": "current"}
    tests = run["evidence"][0]["tests"]
    assert (tests["passed"], tests["failures"]) == (1, [{"name": "b", "message": "1 != 2"}])
    assert body(run, "new").strip() == JUNIT


def test_a_failed_run_carries_on_from_its_tree_without_the_agent(product):
    flaky = command("flaky", "git branch --show-current | grep run-2", type="check")
    nodes = [agent("work", "write('a')", "lint"), command("lint", "true", "flaky", "check"), flaky]
    failed = launch(product, *nodes).reaches("failed")
    run = Run(product, product.cli("relaunch", failed.id, "--json")["id"])
    run.approve().promote()
    assert run.transcript("prompt") == [] and (run.worktree / "a").exists()
    assert latest(run) == dict.fromkeys(
        ["lint", "flaky", "final review", "landed commits"], "current"
    )
    assert run.do("relaunch").status_code == 409


def test_a_forbidden_change_still_fails_its_gate_in_a_run_that_carries_on(product):
    guard = gates(("artifact_required", {"must_not_touch": ["*.md"]}))
    failed = launch(product, command("work", "echo x > README.md", pre_finish=guard)).reaches(
        "failed"
    )
    run = Run(product, product.post(f"/runs/{failed.id}/relaunch")["id"])
    assert run.reaches("failed", "review")["problem"]["code"] == "gate_failed"


def test_neither_a_no_nor_an_approved_plan_approves_the_code(product):
    work = command("work", "touch a", "ask", output=produces("plan", "plan"))
    either = node(
        "ask",
        "human",
        {"yes": "done", "no": "done"},
        finish={"human": {"decisions": ["yes", "no"]}},
    )
    of_a_plan = human("ask", settings={"plan_review": {"plan_document_artifact": "plan"}})
    only = node("ask", "human", {"reject": "done"}, finish={"human": {"decisions": ["reject"]}})
    for review, decision in ((either, "no"), (only, "reject"), (of_a_plan, "approve")):
        run = launch(product, work, review)
        run.request("review").answer(decision)
        assert run.do("promote").json()["code"] == "not_approved"


def test_a_failing_judgment_is_not_the_evidence_that_a_merge_requires(product):
    made = produces("opinion", "ai_judgment", requiredFor=["merge"])
    verdict = replies({"verdict": "fail", "confidence": 1})
    judge = agent("judge", verdict, {"success": "done", "failure": "done"}, "judge", output=made)
    run = launch(product, command("work", "touch a", "judge"), judge).reaches("review")
    assert run["blockers"][0]["message"].startswith("opinion does not pass")
