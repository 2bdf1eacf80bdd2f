"""A Run, and whoever reads it, sees the target's history and the Run's own work. Nothing else."""

import pytest

from tests.rig.repository import Repository

SEARCH = """
    found = os.popen("git cat-file --batch-all-objects --batch | tr -cd a-z").read()
    write("found", " ".join(word for word in ("hello", "unpushed", "earlier") if word in found))
"""


def lines(product, run, tree, path):
    return product.http.get(f"/runs/{run.id}/lines", params={"tree": tree, "path": path})


def test_neither_another_branch_nor_another_run_can_be_read(product):
    repository = product.repository()
    repository.git("switch", "--create", "private")
    private = repository.commit({"plan": "unpushed"})
    repository.git("switch", "main")
    project = product.project(repository)
    earlier = product.launch("write('work', 'earlier')", project, target_branch="private")
    earlier.request("review")
    assert lines(product, earlier, private, "plan").json()["lines"] == ["unpushed"]

    run = product.launch(SEARCH, project)
    run.request("review")
    assert (run.worktree / "found").read_text() == "hello"
    assert "file_not_found" in lines(product, run, private, "plan").text
    assert "file_not_found" in lines(product, run, earlier["tree"], "work").text


@pytest.mark.drill
def test_a_commit_that_the_target_has_lost_is_left_only_to_the_runs_that_had_it(product):
    repository = product.repository()
    lost = repository.commit({"plan": "unpushed"})
    project = product.project(repository)
    earlier = product.launch(project=project)
    earlier.request("review")
    repository.git("reset", "--hard", "HEAD~")
    run = product.launch(SEARCH, project)
    run.request("review")
    assert (run.worktree / "found").read_text() == "hello"
    assert lines(product, earlier, lost, "plan").json()["lines"] == ["unpushed"]
    Repository(earlier.worktree).git("fsck", "--connectivity-only")


@pytest.mark.drill
def test_a_submodule_comes_without_the_users_other_branches(product):
    repository = product.repository()
    repository.git("submodule", "add", product.repository().path, "lib")
    repository.commit({})
    (lib := Repository(repository.path / "lib")).git("switch", "--create", "private")
    lib.commit({"plan": "unpushed"})
    lib.git("switch", "main")
    code = SEARCH.replace("git cat-file", "git -C lib cat-file")
    run = product.launch(code, product.project(repository))
    run.request("review")
    assert (run.worktree / "found").read_text() == "hello"
