import tarfile

import pytest

from tests.rig.flows import agent, command, human, latest, launch
from tests.rig.product import eventually
from tests.rig.repository import Repository

BEFORE = "echo 1 > staged; git add staged; echo 1 > untracked; echo 1 > before.log"
DURING = """
    if not os.path.exists("during.log"):
        os.system("echo 2 > untracked; echo 2 > README.md; touch during.log committed loose")
        os.system("git add committed; git commit -qm during; touch added; git add added")
    ask("look")
"""
STATUS = {
    "keep": {" M README.md", "A  added", "?? loose", "?? untracked"},
    "rewind-to-node-checkpoint": {"A  staged", "?? untracked"},
    "fresh-attempt": set(),
}


def status(run):
    return set(Repository(run.worktree).git("status", "--porcelain", "--branch").splitlines()[1:])


@pytest.mark.parametrize("policy", STATUS)
def test_a_workspace_policy_on_staged_untracked_and_ignored_files(product, policy):
    project = product.project(product.repository({".gitignore": "*.log\n"}))
    review = human("review", "work", rework={"workspacePolicies": list(STATUS)})
    run = launch(
        product,
        command("first", BEFORE, "work"),
        agent("work", DURING, "review"),
        review,
        project=project,
    )
    run.request().answer("allow")
    request = run.request("review")
    discarded = request["tree"]
    request.answer("rework", values={"workspace": policy})
    run.request()
    assert status(run) == STATUS[policy]
    assert (Repository(run.worktree).git("rev-parse", "HEAD") == run["base"]) == (policy != "keep")
    assert {path.name for path in run.worktree.glob("*.log")} == {"before.log", "during.log"}
    if policy.startswith("rewind"):
        assert (run.worktree / "untracked").read_text() == "1\n"
    store = product.home.path / f"host/stores/{project}/{run.id}.git"
    kept = Repository(run.worktree).git(
        "--git-dir", store, "for-each-ref", "--format=%(tree)", "refs/signoff"
    )
    assert discarded in kept


def test_a_rewind_sets_aside_what_only_the_discarded_work_ignored(product):
    code = "ask('wait') if restored else (write('.gitignore', 'data/'), write('data/big', 'dear'))"
    review = human("review", "work", rework={"workspacePolicies": ["rewind-to-node-checkpoint"]})
    run = launch(product, agent("work", code, "review"), review)
    run.request("review").answer("rework")
    run.request()
    assert status(run) == set()
    with tarfile.open(run.worktree.parent / "git/set-aside.tar") as aside:
        assert aside.extractfile("data/big").read() == b"dear"


def interrupted(product, runner="puppet"):
    work = "write(uuid.uuid4().hex); write('how', str(restored)); ask('wait')"
    nodes = [
        command("first", "echo x >> count", "check"),
        command("check", "true", "work", "check"),
        agent("work", work),
    ]
    run = launch(product, *nodes, choices={"runner": runner})
    permission = run.request()
    assert run.do("interrupt").is_success
    return run, permission, run.request("interrupt")


def test_an_interrupt_ends_an_agent_that_ignores_cancel_and_resume_goes_on(product):
    run, permission, request = interrupted(product, product.add_runner("stubborn", "stubborn"))
    assert permission["state"] == "withdrawn" and run.processes() == []
    assert [each["id"] for each in request["options"]] == [
        "resume",
        "restart",
        "restart_from",
        "stop",
    ]
    request.answer("resume")
    run.request()
    assert (run.worktree / "how").read_text() == "True"
    assert run["nodes"][2]["visits"] == 1


def test_a_judge_can_be_interrupted_and_resumed(product):
    code = "say(str(restored)) if restored else time.sleep(600)"
    run = launch(product, agent("judge", code, type="judge"))
    run.wait(lambda: run.transcript("prompt"))
    assert run.do("interrupt").is_success
    run.request("interrupt").answer("resume")
    run.wait(lambda: "True" in run.said)


def test_a_restart_needs_confirmation_to_discard_and_resets_once(product):
    run, _, request = interrupted(product)
    how = {"text": "Use tabs", "values": {"workspace": "rewind-to-node-checkpoint"}}
    assert request.try_answer("restart", **how).json()["code"] == "confirmation_needed"
    request.answer("restart", **how, confirm=True)
    run.request()
    [new_work] = run.worktree.glob("?" * 32)
    request.answer("restart", **how, confirm=True)
    assert new_work.exists() and run["status"] == "needs_input"
    assert run.transcript("prompt")[1].endswith("Use tabs")
    assert (run.worktree / "how").read_text() == "False"


def test_a_restart_from_an_earlier_node_stales_what_follows_it(product):
    run, _, request = interrupted(product)
    request.answer("restart_from", values={"target": "first"})
    run.request()
    assert (run.worktree / "count").read_text() == "x\nx\n"
    assert [each["state"] for each in run["evidence"]] == ["superseded", "current"]
    assert run["evidence"][0]["reason"] == "the Run was restarted from first"


def test_a_restart_cannot_jump_ahead_past_a_check(product):
    run = product.launch("write('a'); restored and ask('wait')", product.project(test="true"))
    run.request("review").answer("rework")
    run.request()
    run.do("interrupt")
    assert (
        run.request("interrupt").try_answer("restart_from", values={"target": "review"}).status_code
        == 422
    )


def test_restarts_have_their_own_cap_and_only_agents_are_interrupted(own_product):
    product = own_product(max_operator_restarts=1)
    run, _, request = interrupted(product)
    request.answer("restart")
    run.request()
    run.do("interrupt")
    assert [each["id"] for each in run.request("interrupt")["options"]] == ["resume", "stop"]
    busy = launch(product, command("slow", "touch began; sleep 600"))
    eventually(lambda: busy["worktree"] and (busy.worktree / "began").exists())
    assert busy.do("interrupt").json()["code"] == "not_interruptible"


def test_a_node_that_finished_as_the_interrupt_came_is_not_rewound(own_product):
    product = own_product()
    run = product.launch("until('go'); write('a')", product.project(test="true"))
    agent = run.agent()
    with product.frozen("server"):
        (product.home.path / "host/runs" / run.id / "worktree/go").touch()
        eventually(lambda: not agent.is_running())
    run.do("interrupt")
    run.request("review")
    assert latest(run) == {"check": "current"} and (run.worktree / "a").exists()


def test_a_technical_fault_is_retried_as_often_as_the_policy_says(product):
    policy = {
        "attempts": 3,
        "on_errors": ["ACP_PROTOCOL"],
        "workspace": "rewind-to-node-checkpoint",
    }
    run = launch(
        product, agent("work", "write(uuid.uuid4().hex); os._exit(1)", retry_policy=policy)
    )
    run.reaches("crashed")
    assert len(run.transcript("prompt")) == 3
    assert len(list(run.worktree.glob("?" * 32))) == 1
    other = launch(
        product, agent("work", "os._exit(1)", retry_policy=policy | {"on_errors": ["SPAWN"]})
    )
    assert len(other.reaches("crashed").transcript("prompt")) == 1
