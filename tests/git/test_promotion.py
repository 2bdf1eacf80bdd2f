import pytest

from tests.rig.repository import Repository


def approved(product, code="write('new.txt')", files=None, **setup):
    repository = product.repository(files)
    return repository, product.launch(code, product.project(repository, **setup)).approve()


def test_the_approved_tree_lands_and_the_checkout_follows(product):
    repository, run = approved(product, test="true")
    assert repository.files() == {"README.md"}
    assert run.do("promote").status_code == 200
    assert {each["tree"] for each in run["evidence"]} == {
        repository.git("rev-parse", "main^{tree}")
    }
    assert f"Signoff-Run: {run.id}" in repository.git("log", "-1", "--format=%B")
    assert (repository.path / "new.txt").exists()
    assert repository.git("status", "--porcelain") == ""
    assert run.do("promote").status_code == 200
    assert repository.git("rev-list", "--count", "main") == "2"


def test_the_agents_own_commits_are_kept(product):
    repository, run = approved(product, "write('a'); os.system('git add a; git commit -qm Mine')")
    run.promote()
    assert repository.git("log", "-1", "--format=%s") == "Mine"


def test_uncommitted_work_elsewhere_in_the_checkout_survives(product):
    repository, run = approved(product, files={"staged": "old"})
    repository.write({"staged": "new", "README.md": "edited", "untracked": "mine"})
    repository.git("add", "staged")
    before = repository.git("status", "--porcelain")
    run.promote()
    assert repository.git("status", "--porcelain") == before


@pytest.mark.parametrize("name", ["README.md", "new.txt", "ignored"])
def test_work_in_the_way_is_named_and_kept(product, name):
    code = f"write({name!r}); write('.gitignore', '')"
    repository, run = approved(product, code, files={".gitignore": "ignored\n"})
    repository.write({name: "mine"})
    refusal = run.do("promote").json()
    assert refusal["code"] == "checkout_in_the_way"
    assert name in refusal["detail"] and str(repository.path) in refusal["detail"]
    assert (repository.path / name).read_text() == "mine"
    (repository.path / name).unlink()
    repository.git("checkout", ".")
    run.promote()


def test_a_target_that_is_not_checked_out_moves_alone(product):
    repository, run = approved(product)
    repository.git("switch", "--create", "elsewhere")
    run.promote()
    assert "new.txt" in repository.files("main")
    assert not (repository.path / "new.txt").exists()


def test_a_repository_given_by_url_is_pushed_to(product):
    repository = product.repository(branch="trunk")
    bare = repository.path.with_suffix(".git")
    repository.git("clone", "--bare", ".", bare)
    project = product.post("/projects", name="by url", repository=bare.as_uri())["id"]
    product.launch(project=project).approve().promote()
    assert "new.txt" in repository.git("--git-dir", bare, "ls-tree", "trunk")


def test_a_moved_target_is_merged_and_checked_before_anything_lands(product):
    repository, run = approved(product, test="true")
    repository.commit({"theirs": "x"})
    run.promote()
    assert repository.files() == {"README.md", "new.txt", "theirs"}
    [check] = [e for e in run["evidence"] if (e["node"], e["state"]) == ("check", "current")]
    assert check["tree"] == repository.git("rev-parse", "main^{tree}")


def test_two_runs_that_pass_alone_but_not_together_do_not_both_land(product):
    repository = product.repository()
    project = product.project(repository, test="! test -e a -a -e b")
    first, second = (product.launch(f"write({name!r})", project).approve() for name in "ab")
    first.promote()
    second.do("promote")
    second.request("escalation")
    assert repository.files() == {"README.md", "a"}


def test_a_conflict_changes_nothing(product):
    repository, run = approved(product, "write('README.md', 'ours')")
    tip = repository.commit({"README.md": "theirs"})
    refusal = run.do("promote").json()
    assert refusal["code"] == "merge_conflict" and "README.md" in refusal["detail"]
    assert repository.git("rev-parse", "main") == tip
    assert (run.worktree / "README.md").read_text() == "ours"


def test_the_targets_merge_attributes_are_honoured(product):
    union = {".gitattributes": "README.md merge=union"}
    repository, run = approved(product, "write('README.md', 'ours\\n')", union)
    repository.commit({"README.md": "theirs\n"})
    run.promote()
    assert repository.git("show", "main:README.md") == "theirs\nours"


def test_a_commit_after_approval_needs_a_new_check_and_review(product):
    repository, run = approved(product, test="true")
    Repository(run.worktree).commit({"late": "x"})
    assert run.do("promote").status_code == 409
    run.request("review")
    assert repository.files() == {"README.md"}
    assert run.evidence() == [("check", "superseded"), ("review", "stale"), ("check", "current")]
    run.approve().promote()
    assert "late" in repository.files()
