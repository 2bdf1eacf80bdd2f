from tests.rig.repository import Repository


def test_a_finished_worktree_goes_unless_it_holds_a_persons_edits(own_product, tmp_path):
    product = own_product(worktree_retention_days=0.5 / 86400)
    project = product.project(product.repository({".gitignore": "*.log"}))
    landed, stopped, edited, stashed, ignored, live = runs = [
        product.launch(f"write('file {n}', 'loose')", project) for n in range(6)
    ]
    for run in runs:
        run.request("review")
    paths = {run: run.worktree for run in runs}
    (paths[edited] / "mine").write_text("x")
    worktree = stashed.take_over()
    worktree.write({"README.md": "mine"})
    worktree.git("stash")
    ignored.take_over().write({"notes.log": "mine"})
    landed.approve().promote()
    for run in (stopped, edited, stashed, ignored):
        run.do("stop")
    for run in (landed, stopped):
        run.wait(lambda run=run: run["worktree_removed"])
    for run in (edited, stashed, ignored):
        run.wait(lambda run=run: "not removed" in str(product.get(f"/runs/{run.id}/timeline")))
    assert [paths[run].exists() for run in runs] == [False, False, True, True, True, True]

    product.cli("checkout", stopped.id, tmp_path / "kept")
    assert (tmp_path / "kept/file 1").read_text() == "loose"
    assert product.get(f"/runs/{stopped.id}/diff")["total"] == 1
    assert live["status"] == "needs_input"

    Repository(paths[edited]).commit({})
    edited.wait(lambda: edited["worktree_removed"])
    product.cli("checkout", edited.id, tmp_path / "committed")
    assert (tmp_path / "committed/mine").exists()
