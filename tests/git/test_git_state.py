"""What an agent does to git itself neither lands by accident nor makes a change of its own."""

import pytest

from tests.rig.product import Run
from tests.rig.repository import Repository

CONFLICT = """
    git switch -qc side; echo theirs > README.md; git commit -qam Theirs; git switch -q -
    echo ours > README.md; git commit -qam Ours
"""
MARKED = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"


def shell(script):
    return f"os.system({script!r})"


@pytest.mark.drill
def test_a_conflicted_rebase_blocks_until_the_agent_has_finished_it(product):
    repository = product.repository()
    finish = "echo both > README.md; git add .; GIT_EDITOR=true git rebase --continue"
    code = f"{shell(finish)} if restored else {shell(CONFLICT + 'git rebase side')}"
    run = product.launch(code, product.project(repository, test="true"))
    assert "git rebase" in run.request("review")["reason"]["message"]
    refusal = run.approve().do("promote").json()
    assert refusal["code"] == "git_unfinished" and "README.md" in refusal["detail"]
    request = run.request("escalation")
    assert [each["id"] for each in request["options"]] == ["resolve", "takeover", "stop"]
    request.answer("resolve")
    run.approve().promote()
    assert repository.git("show", "main:README.md") == "both"


@pytest.mark.drill
def test_neither_a_takeover_nor_a_relaunch_makes_half_a_rebase_look_finished(product):
    commits = "for name in one two; do touch $name; git add .; git commit -qm $name; done"
    run = product.launch(
        shell(f"{commits}; GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -i HEAD~2")
    )
    run.approve().take_over()
    run.do("release")
    run.request("escalation").answer("stop")
    run = Run(product, run.do("relaunch").json()["id"]).approve()
    request = run.request("escalation")
    assert "work may be missing" in run.do("promote").json()["detail"]
    request.answer("confirm")
    run.promote()


@pytest.mark.drill
def test_markers_that_a_person_commits_block_until_somebody_confirms_them(product):
    repository = product.repository({"fixture": MARKED})
    run = product.launch(
        "write('fixture', open('fixture').read() + 'more')", product.project(repository)
    )
    assert run.request("review")["reason"] is None
    run.take_over().commit({"merged": MARKED.replace("\n", "\r\n"), "heading.rst": "A\n=======\n"})
    run.do("return")
    refusal = run.approve().do("promote").json()
    assert refusal["detail"] == "Conflict markers were added to merged."
    run.request("escalation").answer("confirm")
    run.promote()
    assert "merged" in repository.files()
    assert "Signoff-Taken-Over-By: owner" in (message := repository.git("log", "-1", "--format=%B"))
    assert "Co-authored-by: Test <test@localhost>" in message


@pytest.mark.drill
def test_a_takeover_fills_in_a_sparse_checkout(product):
    code = f"{shell('git sparse-checkout set north')}; write('north/new')"
    repository = product.repository({"north/a": "a\n", "south/b": "b\n"})
    run = product.launch(code, product.project(repository))
    run.request("review")
    assert run.take_over().git("status", "--porcelain") == ""
    assert (run.worktree / "south/b").exists()


DUMP = """
    echo rows > dump.sql; git add .; git commit -qm Dump; git rm -q dump.sql
    echo x > kept; git add .; git commit -qm Tidy
"""


@pytest.mark.drill
def test_commits_that_are_kept_are_listed_with_the_files_that_only_they_hold(product):
    repository = product.repository()
    run = product.launch(shell(DUMP), product.project(repository), promotion="merge")
    run.request("review")
    assert product.cli("commits", run.id, "--json")["unseen_files"] == ["dump.sql"]
    for shown in (
        product.cli("diff", run.id),
        product.http.get(f"{product.url}/runs/{run.id}/review").text,
    ):
        assert all(each in shown for each in ("Dump", "Tidy", "dump.sql"))
    run.approve().promote()
    assert repository.git("log", "--topo-order", "--format=%s").split("\n")[:3] == [
        "A task",
        "Tidy",
        "Dump",
    ]


def test_publishing_adds_one_commit_each_time_and_never_forces(product):
    repository = product.repository()
    repository.git("config", "receive.denyNonFastForwards", "true")
    run = product.launch(shell(DUMP), product.project(repository), promotion="push")
    assert run.approve().do("promote").is_success
    first = repository.git("rev-parse", run["branch"])
    work = run.take_over()
    work.git("commit", "--amend", "--message", "Rewritten")
    Repository(run.worktree).commit({"more": "x"})
    run.do("return")
    assert run.approve().do("promote").is_success
    assert repository.git("rev-list", f"main..{run['branch']}").split()[1:] == [first]
    assert "dump.sql" not in repository.git("log", "--all", "--name-only")
