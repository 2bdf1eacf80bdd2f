"""An update of the user's checkout that is cut off at any point harms nothing."""

import os
from itertools import count

import pytest

from domain.refusals import Refusal
from runtime.host.git.user_repository import fast_forward as module
from runtime.host.git.user_repository import user_checkout
from runtime.host.git.user_repository.fast_forward import fast_forward, recover
from runtime.host.git.user_repository.user_checkout import Update
from tests.rig.repository import Repository

OLD = {"edited": "old\n", "gone/file": "old\n", "becomes-folder": "old\n", "mine": "old\n"}
NEW = {"edited": "new\n" * 3000, "added/file": "new\n", "becomes-folder/file": "new\n"}
MINE = "MM mine\n?? untracked"


class Killed(BaseException):
    pass


def prepared(folder):
    user = Repository(folder / "user", OLD)
    user.git("clone", ".", folder / "source")
    (source := Repository(folder / "source")).git("rm", "gone/file", "becomes-folder")
    update = Update(branch="main", old=user.git("rev-parse", "main"), new=source.commit(NEW))
    user.write({"mine": "staged\n"})
    user.git("add", "mine")
    user.write({"mine": "edited\n", "untracked": "x"})
    return user, source.path, update


def kill_before(monkeypatch, condition):
    def git(*arguments, real=module.git, **options):
        if condition(arguments):
            raise Killed
        return real(*arguments, **options)

    for each in (module, user_checkout):
        monkeypatch.setattr(each, "git", git)


def left_behind(user):
    return [
        each.name for each in (user.path / ".git").rglob("*") if each.suffix in (".lock", ".json")
    ]


def test_a_kill_before_any_git_command_is_recovered_from(tmp_path, monkeypatch):
    for calls in count():
        user, source, update = prepared(tmp_path / str(calls))
        with monkeypatch.context() as patch:
            kill_before(patch, lambda _, left=count(calls, -1): not next(left))  # noqa: B008
            try:
                fast_forward(user.path, source, update)
                break
            except Killed:
                pass
        recover(user.path)
        assert (user.git("status", "--porcelain"), left_behind(user)) == (MINE, [])
    assert calls > 5 and user.git("rev-parse", "main") == update.new
    assert (user.git("status", "--porcelain"), left_behind(user)) == (MINE, [])


def cut_off(tmp_path, monkeypatch):
    """As if git had been killed in the middle of writing the files."""
    user, source, update = prepared(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_before(patch, lambda words: "read-tree" in words and "--dry-run" not in words)
        fast_forward(user.path, source, update)
    os.remove(user.path / "becomes-folder")
    user.write(
        {"added/file": "new\n", "edited": NEW["edited"][:4096], ".git/signoff-index.lock": ""}
    )
    return user


def test_half_written_files_are_taken_back(tmp_path, monkeypatch):
    recover((user := cut_off(tmp_path, monkeypatch)).path)
    assert (user.git("status", "--porcelain"), left_behind(user)) == (MINE, [])
    assert not (user.path / "added").exists()


def test_what_the_user_changes_or_stages_after_the_kill_stays(tmp_path, monkeypatch):
    (user := cut_off(tmp_path, monkeypatch)).write({"edited": "new\n", "gone/file": "mine\n"})
    os.remove(user.path / ".git/index.lock")
    user.git("add", "gone")
    recover(user.path)
    assert user.git("status", "--porcelain") == f"M edited\nM  gone/file\n{MINE}"
    assert (user.path / "edited").read_text() == "new\n"


def test_a_commit_of_the_users_after_the_kill_holds_only_their_own_work(tmp_path, monkeypatch):
    os.remove((user := cut_off(tmp_path, monkeypatch)).path / ".git/index.lock")
    user.git("commit", "--message", "Mine")
    recover(user.path)
    assert user.git("show", "--format=", "--name-only") == "mine"
    assert (user.git("status", "--porcelain"), left_behind(user)) == ("M mine\n?? untracked", [])


def test_a_file_that_cannot_be_written_changes_nothing(tmp_path):
    user, source, update = prepared(tmp_path)
    user.write({".git/info/attributes": "becomes-folder/file filter=broken"})
    for key, value in {"smudge": "false", "required": "true"}.items():
        user.git("config", f"filter.broken.{key}", value)
    with pytest.raises(Refusal, match="Nothing was changed"):
        fast_forward(user.path, source, update)
    assert (user.git("status", "--porcelain"), left_behind(user)) == (MINE, [])


def test_a_lock_of_the_users_own_git_is_respected(tmp_path):
    user, source, update = prepared(tmp_path)
    user.write({".git/index.lock": "theirs"})
    with pytest.raises(Refusal, match="Another git command"):
        fast_forward(user.path, source, update)
    assert (user.git("rev-parse", "main"), left_behind(user)) == (update.old, ["index.lock"])
