from tests.rig.flows import command
from tests.rig.flows import source as flow
from tests.rig.product import Run

GATED = """
    schemaVersion: 1
    name: gated
    nodes:
      - {id: make, type: cli, action: {command: echo one > made}, transitions: {success: gate}}
      - id: gate
        type: human
        finish: {human: {decisions: [ship, scrap]}}
        transitions: {ship: done, scrap: {end: failed, reason: Not wanted}}
"""


def test_a_failed_check_goes_back_to_the_agent_with_its_output(product):
    project = product.project(test="test -e fixed || { echo it is broken; exit 1; }")
    run = product.launch("write('fixed' if restored else 'wrong')", project)
    run.request("review")
    assert "Feedback from check:\nit is broken\n" in run.transcript("prompt")[1]
    assert run.evidence() == [("check", "superseded"), ("check", "current")]


def test_rework_reaches_the_same_conversation_and_stales_the_evidence(product):
    code = "write('a', prompt[-20:]); restored and ask('wait')"
    run = product.launch(code, product.project(test="true"))
    assert run.request("review").try_answer("rework", text="Use tabs").status_code == 200
    run.request()
    assert (run.worktree / "a").read_text().endswith("Use tabs")
    assert run.evidence() == [("check", "stale"), ("review", "stale")]
    assert run.do("promote").status_code == 409


def test_a_spent_loop_asks_before_another_round(product):
    run = product.launch("write('a', uuid.uuid4().hex)", product.project(test="! echo 1 failed"))
    request = run.request("escalation")
    assert (request["reason"]["code"], len(run.transcript("prompt"))) == ("rework_limit", 3)
    assert request["title"] == "check still fails"
    assert (
        "1 failed"
        in product.http.get(f"{product.url}/inbox/{request.id}").text.partition('id="log-')[2]
    )
    request.answer("again")
    run.request("escalation")
    assert len(run.transcript("prompt")) == 4


def test_a_second_launch_is_a_separate_run_and_the_first_gate_stays_open(product):
    first = product.launch(project=product.project(flow=GATED))
    gate = first.request("review")
    second = Run(product, product.post(f"/tasks/{first['task_id']}/runs")["id"])
    second.request("review").answer("scrap")
    assert (second["status"], second["problem"]["message"]) == ("failed", "Not wanted")
    assert [option["id"] for option in gate["options"]] == ["ship", "scrap"]
    gate.answer("ship")
    first.promote()


def test_a_run_keeps_its_revision_of_the_flow(product):
    project = product.project(flow=GATED)
    run = product.launch(project=project)
    gate = run.request("review")
    changed = product.post(
        f"/projects/{project}/flows", source=GATED.replace("ship: done", "ship: {end: failed}")
    )
    gate.answer("ship")
    assert run["status"] == "review"
    assert (
        product.launch(project=project)["flow_revision"]
        == changed["revision"]
        != run["flow_revision"]
    )


def test_a_command_that_fails_with_no_failure_transition_fails_the_run(product):
    project = product.project(flow=flow(command("a", "echo why >&2; exit 3")))
    assert "code 3.\nwhy" in product.launch(project=project).reaches("failed")["problem"]["message"]


def test_a_command_is_ended_at_its_time_limit(product):
    node = command("a", "sleep 600", type="check", settings={"timeoutMs": 200})
    run = product.launch(project=product.project(flow=flow(node))).reaches("failed")
    assert "time limit" in run["problem"]["message"]
    assert run.processes() == []


def test_values_reach_a_command_as_data(product):
    source = """
        schemaVersion: 1
        name: data
        nodes:
          - id: big
            type: cli
            action: {command: 'yes | head -c 200000'}
            transitions: {success: use}
          - id: use
            type: cli
            action:
              command: |
                printf %s {{ task.title }} > bare
                printf %s "{{ task.title }}" > double
                printf %s '{{ task.title }}' > single
                printf %s "{{ steps.big.output }}" > big
            transitions: {success: done}
    """
    title = """it's $(touch marker) `touch marker` "{{ run.id }}" * \\"""
    run = product.launch(project=product.project(flow=source), title=title).reaches("review")
    assert {(run.worktree / name).read_text() for name in ("bare", "double", "single")} == {title}
    assert (run.worktree / "big").read_text() == "y\n" * 100_000
    assert not (run.worktree / "marker").exists()


def test_what_a_check_leaves_in_the_tree_is_undone(product):
    test = "echo x > README.md; echo x > litter; mkdir g; echo o > g/.gitignore; touch g/o;"
    test += " rm new.txt; git add -A; git commit -qm sneaky"
    repository = product.repository()
    run = product.launch(project=product.project(repository, test=test)).approve().promote()
    assert repository.files() == {"README.md", "new.txt"}
    assert repository.git("show", "main:README.md") == "hello"
    assert "sneaky" not in repository.git("log")
    assert not (run.worktree / "litter").exists()


def test_a_check_that_later_work_made_stale_runs_again_before_the_review(product):
    source = flow(
        command("test", "test ! -e broken", "work", "check"),
        command("work", "touch broken"),
    )
    run = product.launch(project=product.project(flow=source))
    assert run.request("escalation")["reason"]["code"] == "check_failed"
    assert [(each["state"], each["passed"]) for each in run["evidence"]] == [
        ("superseded", True),
        ("current", False),
    ]
    assert run.do("promote").json()["code"] == "check_failed"


def test_a_flow_with_no_approval_gets_a_final_review(product):
    source = flow(command("work", "touch made"))
    run = product.launch(project=product.project(flow=source)).reaches("review")
    assert run.do("promote").json()["code"] == "not_approved"
    run.approve().promote()
