"""Moves a branch of the user's repository forward, and its checkout with it.

The files change first, once a dry run has shown that no uncommitted work is in the way. The index
follows, and the branch moves last. A note in the repository says what is under way. After a kill,
`recover` takes back the files that were written, so the promotion can simply start again, and it
can tell Signoff's lock files from those of the user's own git.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from domain.refusals import Refusal
from domain.values import Value
from runtime.drafts import whole_file
from runtime.host.git.running import GitFailed, git, shown, try_git

NOTE, TURN, DRAFT_INDEX = "signoff-update.json", "signoff-update-turn", "signoff-index"
OUR_LOCK = b"Signoff is updating this checkout. If it was killed, it cleans up when it is back.\n"
UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
BLOCK_BYTES = 4096
"""A file that git was killed while writing ends at a multiple of this."""


class Update(Value):
    branch: str
    old: str
    new: str
    is_writing: bool = False
    """The dry run has passed, so the changed paths held no work of the user's."""

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"


def fast_forward(repository: Path, source: Path, update: Update) -> None:
    """`source` is the repository that has the new commit."""
    options = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
    git(repository, "fetch", *options, str(source), update.new, as_user=True)
    with _held(repository) as user:
        user.recover()
        user.move(update)


def recover(repository: Path) -> None:
    """Cleans up after an update that was cut off, if there is one."""
    with _held(repository) as user:
        user.recover()


@contextmanager
def _held(repository: Path) -> Iterator["_UserRepository"]:
    """The commands of `move` inherit the lock, so one that outlives a killed host is waited for."""
    common = _git_path(repository, "--git-common-dir")
    with (common / TURN).open("a+b") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        yield _UserRepository(repository, common, turn)


@dataclass(frozen=True)
class _UserRepository:
    path: Path
    common: Path
    turn: IO[bytes]

    def move(self, update: Update) -> None:
        checkout = self._checkout_of(update)
        self._note(update)
        try:
            if checkout:
                self._move_with(checkout, update)
            else:  # A fetch refuses a branch that is being rebased or bisected.
                refspec = f"{update.new}:{update.ref}"
                options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc")
                git(self.path, "fetch", *options, ".", refspec, as_user=True, stdin=self.turn)
        except Refusal as refusal:
            self._clean_up()
            if checkout:
                advice = (
                    f"{update.branch} cannot move in its checkout, {shown(str(checkout.path))}."
                )
            else:
                advice = (
                    f"{update.branch} cannot move. If it is being rebased or bisected, finish that."
                )
            advice += f" Nothing was changed.\n{refusal.advice}"
            raise Refusal("checkout_in_the_way", advice) from None
        if checkout:
            checkout.unlock()
        (self.common / NOTE).unlink()

    def recover(self) -> None:
        if not (update := self._noted()):
            return
        locks = [self.common / f"{update.ref}.lock"]
        if (checkout := self._checkout_of(update)) and checkout.is_locked_by_us:
            locks.append(checkout.git_dir / "HEAD.lock")
        for lock in locks:
            if lock.exists() and lock.read_text().strip() in ("", update.new):
                lock.unlink()
        self._clean_up()

    def _move_with(self, checkout: "_Checkout", update: Update) -> None:
        checkout.lock()
        checkout.require_room(update)
        self._note(update.but(is_writing=True))
        checkout.git("read-tree", "-m", "-u", update.old, update.new)
        checkout.keep_draft()
        checkout.git("update-ref", "-m", "signoff: promote", update.ref, update.new, update.old)

    def _clean_up(self) -> None:
        """If it fails, the note stays and the next promotion tries again."""
        update = self._noted()
        assert update
        if checkout := self._checkout_of(update):
            try:
                found = try_git(
                    self.path, "merge-base", "--is-ancestor", update.new, update.ref, as_user=True
                )
                if update.is_writing and found is None:  # The branch has not moved.
                    checkout.lock()
                    checkout.take_back(update)
            finally:
                checkout.unlock()
        (self.common / NOTE).unlink()

    def _note(self, update: Update) -> None:
        with whole_file(self.common / NOTE) as note:
            note.write(update.model_dump_json())

    def _noted(self) -> Update | None:
        note = self.common / NOTE
        return Update.model_validate_json(note.read_bytes()) if note.exists() else None

    def _checkout_of(self, update: Update) -> "_Checkout | None":
        listed = git(self.path, "worktree", "list", "--porcelain", "-z", as_user=True)
        for fields in (entry.split("\0") for entry in listed.split("\0\0")):
            if f"branch {update.ref}" in fields:
                if not (folder := Path(fields[0].removeprefix("worktree "))).is_dir():
                    advice = (
                        f"{update.branch} is checked out in {shown(str(folder))}, which is gone."
                    )
                    raise Refusal("checkout_in_the_way", f"{advice} Run `git worktree prune`.")
                return _Checkout(folder, _git_path(folder, "--git-dir"), self.turn)
        return None


@dataclass(frozen=True)
class _Checkout:
    """Signoff holds `index.lock` itself, and lets git work on a draft of the index."""

    path: Path
    git_dir: Path
    turn: IO[bytes]

    @property
    def is_locked_by_us(self) -> bool:
        with suppress(FileNotFoundError):
            return (self.git_dir / "index.lock").read_bytes() == OUR_LOCK
        return False

    def lock(self) -> None:
        if not self.is_locked_by_us:
            try:
                with (self.git_dir / "index.lock").open("xb", buffering=0) as lock:
                    lock.write(OUR_LOCK)
            except FileExistsError:
                advice = "Another git command is at work there, or has left .git/index.lock behind."
                raise Refusal("checkout_in_the_way", advice) from None
        self._drop_draft()
        with suppress(FileNotFoundError):
            shutil.copy2(self.git_dir / "index", self.git_dir / DRAFT_INDEX)

    def unlock(self) -> None:
        self._drop_draft()
        if self.is_locked_by_us:
            (self.git_dir / "index.lock").unlink()

    def require_room(self, update: Update) -> None:
        """Git names uncommitted work that is in the way, but would overwrite an ignored file."""
        if any((self.git_dir / name).exists() for name in UNDER_WAY):
            raise Refusal("checkout_in_the_way", "Finish the merge that is under way there.")
        with suppress(GitFailed):  # It fails if any file is modified.
            self.git("update-index", "-q", "--refresh")
        self.git("read-tree", "--dry-run", "-m", "-u", update.old, update.new)
        added = self._changed(update, "--diff-filter=A")
        places = {each for path in added for each in (path, *path.parents)}
        taken = [
            p
            for p in places
            if os.path.lexists(self.path / p) and (p in added or not self._is_folder(p))
        ]
        if taken and (
            ignored := self.git("ls-files", "-z", "--others", "--", *map(str, taken[:1000]))
        ):
            names = ", ".join(shown(ignored).split("\0")[:-1][:20])
            raise Refusal("checkout_in_the_way", f"These files would be overwritten: {names}")

    def take_back(self, update: Update) -> None:
        """Undoes a partial update. What the user has changed or committed meanwhile stays."""
        changed = self._changed(update)
        if staged_by_us := changed - self._unlike_in_index(update.new):
            from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
            self.git("reset", "-q", "HEAD", *from_input, stdin=_listing(staged_by_us))
        with TemporaryDirectory(prefix="signoff-") as folder:
            present = {path for path in changed if os.path.lexists(self.path / path)}
            new = self._export(update.new, _listing(present), Path(folder, "new"))
            for path in changed:
                if all(map(self._is_folder, path.parents)):
                    with suppress(OSError):
                        if _is_gits_work(self.path / path, new / path):
                            (self.path / path).unlink()
                        os.removedirs((self.path / path).parent)
        with suppress(GitFailed):  # It writes the files that are missing, and refuses the others.
            self.git("checkout-index", "-q", "-u", "-z", "--stdin", stdin=_listing(changed))
        self.keep_draft()

    def git(self, *arguments: str, stdin: bytes | None = None, index: Path | None = None) -> str:
        env = {"GIT_INDEX_FILE": str(index or self.git_dir / DRAFT_INDEX)}
        options = ("-c", "submodule.recurse=false")
        return git(
            self.path,
            *options,
            *arguments,
            as_user=True,
            env=env,
            stdin=self.turn if stdin is None else stdin,
        )

    def _changed(self, update: Update, *options: str) -> set[Path]:
        compared = ("diff-tree", "-r", "-z", "--name-only", *options, update.old, update.new)
        return set(map(Path, self.git(*compared).split("\0")[:-1]))

    def _unlike_in_index(self, commit: str) -> set[Path]:
        listed = self.git("diff-index", "--cached", "-z", "--name-only", commit)
        return set(map(Path, listed.split("\0")[:-1]))

    def _export(self, commit: str, listing: bytes, folder: Path) -> Path:
        """Writes the listed files as checking the commit out would."""
        self.git("read-tree", commit, index=(index := folder.with_suffix(".index")))
        with suppress(GitFailed):  # The commit lacks some of them.
            options = ("-q", "-z", "--stdin", f"--prefix={folder}/")
            self.git("checkout-index", *options, stdin=listing, index=index)
        return folder

    def _is_folder(self, path: Path) -> bool:
        return (self.path / path).is_dir() and not (self.path / path).is_symlink()

    def keep_draft(self) -> None:
        os.replace(self.git_dir / DRAFT_INDEX, self.git_dir / "index")

    def _drop_draft(self) -> None:
        for name in (DRAFT_INDEX, f"{DRAFT_INDEX}.lock"):
            (self.git_dir / name).unlink(missing_ok=True)


def _is_gits_work(file: Path, new: Path) -> bool:
    """Whether the file holds the new version, or the start of it."""
    found, wanted = _contents(file), _contents(new)
    if found is None or wanted is None:
        return False
    return found == wanted or (wanted.startswith(found) and len(found) % BLOCK_BYTES == 0)


def _listing(paths: set[Path]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _contents(path: Path) -> bytes | None:
    if path.is_symlink():
        return os.fsencode(path.readlink())
    return path.read_bytes() if path.is_file() else None


def _git_path(folder: Path, option: str) -> Path:
    return Path(git(folder, "rev-parse", "--path-format=absolute", option, as_user=True))
