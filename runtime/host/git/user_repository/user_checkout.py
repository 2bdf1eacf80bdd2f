"""Updates the files and the index of a branch that the user has checked out, or undoes that."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from domain.refusals import Refusal
from domain.values import Value
from runtime.host.git.command import GitFailed, git, printable

DRAFT_INDEX = "signoff-index"
OUR_LOCK = b"Signoff is updating this checkout. If it was killed, it cleans up when it is back.\n"
UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
BLOCK_BYTES = 4096
"""If git is killed while it writes a file, the file's size is a multiple of this."""


class Update(Value):
    """A move of a branch that is under way. It is noted in the repository until it is done."""

    branch: str
    old: str
    new: str
    is_writing: bool = False
    """Set once the dry run has passed, which shows that the changed paths held no user's work."""

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"


@dataclass(frozen=True)
class UserCheckout:
    """A checkout under update. Signoff holds `index.lock`, and git works on a draft index."""

    path: Path
    git_dir: Path
    update_lock: IO[bytes]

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
        """Refuses an update that would overwrite any of the user's files.

        Git notices uncommitted work that is in the way, but it would overwrite an ignored file.
        """
        if any((self.git_dir / name).exists() for name in UNDER_WAY):
            raise Refusal("checkout_in_the_way", "Finish the merge that is under way there.")
        with suppress(GitFailed):  # It fails if any file is modified.
            self.git("update-index", "-q", "--refresh")
        self.git("read-tree", "--dry-run", "-m", "-u", update.old, update.new)
        added = self._changed(update, "--diff-filter=A")
        needed = {each for path in added for each in (path, *path.parents)}
        present = (path for path in needed if os.path.lexists(self.path / path))
        taken = [str(path) for path in present if path in added or not self._is_folder(path)]
        if taken and (ignored := self.git("ls-files", "-z", "--others", "--", *taken[:1000])):
            names = ", ".join(printable(ignored).split("\0")[:-1][:20])
            raise Refusal("checkout_in_the_way", f"These files would be overwritten: {names}")

    def undo(self, update: Update) -> None:
        """Undoes a partial update. What the user has changed or committed meanwhile stays."""
        changed = self._changed(update)
        if staged_by_us := changed - self._differing_in_index(update.new):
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
        self.commit_draft()

    def git(self, *arguments: str, stdin: bytes | None = None, index: Path | None = None) -> str:
        env = {"GIT_INDEX_FILE": str(index or self.git_dir / DRAFT_INDEX)}
        command = ("-c", "submodule.recurse=false", *arguments)
        source = self.update_lock if stdin is None else stdin
        return git(self.path, *command, as_user=True, env=env, stdin=source)

    def _changed(self, update: Update, *options: str) -> set[Path]:
        compared = ("diff-tree", "-r", "-z", "--name-only", *options, update.old, update.new)
        return set(map(Path, self.git(*compared).split("\0")[:-1]))

    def _differing_in_index(self, commit: str) -> set[Path]:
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

    def commit_draft(self) -> None:
        os.replace(self.git_dir / DRAFT_INDEX, self.git_dir / "index")

    def _drop_draft(self) -> None:
        for name in (DRAFT_INDEX, f"{DRAFT_INDEX}.lock"):
            (self.git_dir / name).unlink(missing_ok=True)


def _is_gits_work(file: Path, new: Path) -> bool:
    """Says whether a file holds the new version, or the start of it."""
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
