import os

import pytest

from runtime.host.git.worktrees import fingerprint as module
from runtime.host.git.worktrees.fingerprint import fingerprint
from tests.rig.product import eventually


def rewrite_in_disguise(folder):
    was = (file := folder / "deep/file").stat()
    file.write_text("two")
    os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "tree/deep").mkdir(parents=True)
    (tmp_path / "tree/deep/file").write_text("one")
    return tmp_path / "tree"


@pytest.mark.parametrize(
    "change",
    [
        rewrite_in_disguise,
        lambda folder: (folder / "deep/file").chmod(0o755),
        lambda folder: (folder / "deep/file").unlink(),
        lambda folder: (folder / "deep").rename(folder / "other"),
        lambda folder: (folder / "new").touch(),
    ],
)
def test_any_change_gives_another_fingerprint(folder, change):
    before = eventually(lambda: fingerprint(folder))
    assert fingerprint(folder) == before
    change(folder)
    assert eventually(lambda: fingerprint(folder)) != before


def test_a_link_is_not_followed(folder):
    (outside := folder.with_name("outside")).mkdir()
    (folder / "link").symlink_to(outside)
    before = eventually(lambda: fingerprint(folder))
    (outside / "new").touch()
    assert fingerprint(folder) == before
    assert fingerprint(folder / "link") is None


@pytest.mark.parametrize(("limit", "value"), [("TICK_SECONDS", 600), ("ENTRIES_MAX", 1)])
def test_a_folder_that_is_too_fresh_or_too_large_has_none(folder, monkeypatch, limit, value):
    eventually(lambda: fingerprint(folder))
    monkeypatch.setattr(module, limit, value)
    assert fingerprint(folder) is None


def test_git_makes_the_same_snapshot_of_a_new_worktree(product):
    """Touching a file makes git look. Another snapshot would be recorded as a second tree."""
    run = product.launch("os.utime('README.md')")
    run.reaches("needs_input")
    events = product.events(f"run/{run.id}")
    assert sum(each["type"] == "signoff.run.tree_recorded" for each in events) == 1
