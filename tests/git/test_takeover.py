import pytest

from tests.rig import flows
from tests.rig.product import Run
from tests.rig.repository import Repository

COMMITS = "write('a'); os.system('git add a; git commit -qm Agent'); write('loose')"


def at_review(product, code=COMMITS, files=None, **setup):
    repository = product.repository(files)
    run = product.launch(code, product.project(repository, **setup))
    return repository, run, run.request("review")


def visits(run):
    return {node["id"]: node["visits"] for node in run["nodes"]}


def test_a_persons_commits_are_checked_and_reviewed_and_no_agent_runs_again(product):
    repository, run, review = at_review(product, test="true")
    worktree = run.take_over()
    assert (run["status"], run["takeover"]["owner"]) == ("human_working", "owner")
    assert review.try_answer("approve").status_code == 410
    assert run.do("promote").json()["code"] == "human_working"
    assert worktree.git("status", "--porcelain") == "" and "loose" in worktree.files("HEAD")
    assert worktree.git("branch", "--show-current") == run["branch"]
    commit = worktree.commit({"mine": "x"}, "By hand")
    product.cli("return", cwd=worktree.path)
    run.approve().promote()
    assert visits(run) == {"implement": 1, "check": 2, "review": 2}
    assert flows.body(run, "takeover 1") == f"{commit} Test: By hand"
    assert repository.files() == {"README.md", "a", "loose", "mine"}


def test_a_dirty_tree_and_an_empty_range_are_refused(product):
    _, run, _ = at_review(product)
    worktree = run.take_over()
    assert run.do("return").json()["code"] == "no_commits"
    worktree.commit({"mine": "x"})
    worktree.git("switch", "--detach")
    assert run.do("return").json()["code"] == "off_the_branch"
    worktree.git("switch", "-")
    worktree.write({"forgotten é": "x"})
    refusal = run.do("return").json()
    assert refusal["code"] == "worktree_dirty" and "forgotten é" in refusal["detail"]
    assert (run["status"], (worktree.path / "forgotten é").exists()) == ("human_working", True)
    worktree.git("reset", "--hard", "HEAD~2")
    worktree.git("clean", "-f")
    assert run.do("return").json()["code"] == "no_commits"


def test_a_check_that_fails_on_a_persons_work_asks_before_any_agent_runs(product):
    _, run, _ = at_review(product, test="test ! -e broken")
    run.take_over().commit({"broken": "x"})
    run.do("return")
    request = run.request("escalation")
    assert (request["reason"]["code"], visits(run)["implement"]) == ("takeover_failed", 1)
    request.answer("takeover")
    worktree = run.take_over()
    worktree.git("rm", "broken")
    worktree.commit({})
    run.do("return")
    run.approve().promote()


def test_a_check_with_nowhere_to_go_asks_too_and_so_does_a_run_that_carries_on(product):
    check = flows.command("check", "test ! -e broken", "look", "check")
    run = flows.launch(
        product, flows.agent("code", "write('a')", "check"), check, flows.human("look")
    )
    run.request("review")
    run.take_over().commit({"broken": "x"})
    run.do("return")
    run.request("escalation").answer("takeover")
    run.take_over().commit({"later": "x"})
    assert run.do("stop").json()["status"] == "stopped"
    again = Run(product, run.do("relaunch").json()["id"])
    assert again.request("escalation")["reason"]["code"] == "takeover_failed"
    assert (again.worktree / "later").exists()


def test_what_a_person_saves_while_the_checks_run_is_checked_and_reviewed_again(product):
    test = "test ! -e mine || until test -e $SIGNOFF_FLOW_DIR/go-on; do sleep 0.05; done"
    _, run, _ = at_review(product, test=test)
    worktree = run.take_over()
    worktree.commit({"mine": "x"})
    run.do("return")
    run.wait(lambda: len(run.transcript("command")) == 2)
    worktree.write({"late": "one more fix"})
    (run.worktree.parent / "flow/go-on").touch()
    assert run.approve().do("promote").status_code == 409  # That tree was not checked.
    assert "late" in worktree.files(run.approve().promote()["promoted_commit"])


def test_a_rewind_keeps_what_a_person_committed(product):
    rewinds = {"workspacePolicies": ["rewind-to-node-checkpoint"]}
    run = flows.launch(
        product, flows.agent("code", COMMITS, "look"), flows.human("look", "code", rework=rewinds)
    )
    run.request("review")
    run.take_over().commit({"mine": "x"})
    run.do("return")
    run.request("review").answer("rework")
    run.wait(lambda: visits(run)["look"] == 3)
    assert (run.worktree / "mine").exists()


def test_the_flow_says_where_a_takeover_returns(product):
    look = flows.human("look", "code")
    look["finish"]["human"]["decisions"].append("takeover")
    look["transitions"]["takeover"] = "second"
    first, second = (
        flows.command("first", "true", "second", "check"),
        flows.command("second", "true", "look", "check"),
    )
    run = flows.launch(
        product, flows.agent("code", "write('a')", "first"), first, second, look, reentry="look"
    )
    run.request("review").answer("takeover")
    run.take_over().commit({"b": "x"})
    run.do("return")
    run.approve()
    attempts = product.get(f"/runs/{run.id}/attempts")["items"]
    assert [(each["node"], each["recheck"]) for each in attempts[4:]] == [
        ("second", False),
        ("first", True),
        ("look", False),
    ]
    run.take_over().commit({"c": "x"})
    run.do("return")
    run.approve().promote()
    assert visits(run) == {"code": 1, "first": 3, "second": 3, "look": 3}


def test_the_gates_of_the_agents_node_run_again_without_the_agent(product):
    gates = flows.gates(("command_check", {"command": "ls"}))
    run = flows.launch(
        product,
        flows.agent("code", "write('a'); say('once')", "look", pre_finish=gates),
        flows.human("look"),
    )
    run.request("review")
    run.take_over().commit({"mine": "x"})
    run.do("return")
    run.request("review")
    assert run.said == "once" and "mine" in flows.body(run, "gate1")


def test_a_release_keeps_all_that_was_left_and_reopens_the_gate(product):
    _, run, first = at_review(product, test="true")
    run.take_over()
    product.cli("release", run.id)
    assert run.request("review").id != first.id and visits(run)["check"] == 1
    assert Repository(run.worktree).git("status", "--porcelain") == "?? loose"
    run.take_over().write({"half done": "x"})
    run.do("release")
    run.request("review")
    assert (run.worktree / "half done").exists() and visits(run)["check"] == 2


def test_a_run_at_work_or_under_a_flow_that_forbids_it_cannot_be_taken_over(product):
    run = product.launch("ask('x')")
    run.request()
    assert run.do("takeover").json()["code"] == "cannot_take_over"
    assert run.do("return").json()["code"] == "not_taken_over"
    run.do("stop")
    look = flows.human("look", settings={"allowTakeover": False})
    run = flows.launch(product, flows.agent("code", "write('a')", "look"), look)
    run.request("review")
    assert "allows no takeover" in run.do("takeover").json()["detail"]


@pytest.mark.parametrize("folder", [".git", ".git/modules/part", "elsewhere"])
def test_a_persons_git_runs_nothing_that_the_agent_planted(product, folder):
    marker = product.board / f"planted {folder.replace('/', '-')}"
    repository = product.repository({".gitignore": "elsewhere\n"})
    repository.git("submodule", "add", product.repository().path, "part")
    repository.commit({})
    plant = f"""
        write('a')
        if {folder!r} == 'elsewhere':
            os.rename('.git', 'elsewhere'); os.symlink('elsewhere', '.git')
        write('{folder}/hooks/pre-commit', '#!/bin/sh\\ntouch "{marker}"')
        os.chmod('{folder}/hooks/pre-commit', 0o755)
        with open('{folder}/config', 'a') as config:
            config.write('[core]\\nfsmonitor = ' + os.path.abspath('{folder}/hooks/pre-commit'))
    """
    run = product.launch(plant, product.project(repository))
    run.request("review")
    run.take_over().commit({"mine": "x"})
    assert not marker.exists()
    assert run.do("return").status_code == 200


@pytest.mark.parametrize("has_a_clone", [False, True])
def test_a_teammate_works_in_a_clone_of_their_own(product, tmp_path, has_a_clone):
    repository, run, _ = at_review(product, test="true")
    remote = {"SIGNOFF_URL": product.url, "SIGNOFF_HOME": str(tmp_path / "no home")}
    remote["SIGNOFF_TOKEN"] = product.post("/tokens", name="laptop", scopes=["write", "answer"])[
        "token"
    ]
    cwd = repository.path if has_a_clone else tmp_path
    product.cli("checkout", run["key"], tmp_path / "work", cwd=cwd, env=remote)
    clone = Repository(tmp_path / "work")
    assert clone.git("log", "--format=%s", "origin/main..") == "A task\nAgent"
    assert "no new commit" in product.refused("return", cwd=clone.path, env=remote)
    start = clone.git("rev-parse", "HEAD")
    clone.git("commit", "--amend", "--message", "Rewritten")
    assert "do not build on" in product.refused("return", cwd=clone.path, env=remote)
    clone.git("reset", "--hard", start)
    clone.write({"mine": bytes(range(256))})
    assert "uncommitted" in product.refused("return", cwd=clone.path, env=remote)
    commit = clone.commit({})
    product.cli("return", cwd=clone.path, env=remote)
    run.approve().promote()
    assert repository.git("rev-parse", "main^{tree}") == clone.git(
        "rev-parse", f"{commit}^{{tree}}"
    )


def test_commits_that_cannot_come_in_change_nothing(product, tmp_path):
    _, run, _ = at_review(product)
    product.cli("checkout", run.id, tmp_path)
    Repository(tmp_path).commit({"mine": "x"})
    (run.worktree / "local edit").write_text("x")
    assert "local edit" in product.refused("return", cwd=tmp_path)
    (run.worktree / "local edit").unlink()
    broken = {"head": "1" * 40, "pack": {"body": "UEFDSw=="}}
    refusal = product.http.post(f"/runs/{run.id}/return", json={"commits": broken}).json()
    assert (refusal["code"], run["status"]) == ("invalid_commits", "human_working")
    product.cli("return", cwd=tmp_path)
