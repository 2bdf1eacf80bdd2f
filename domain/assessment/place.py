"""Where a call would run, and how the files there would change as a command proceeds."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from domain.assessment.placeholders import Unreadable, is_known

GLOB = re.compile(r"[*?]|\[.{1,200}\]")


@dataclass(frozen=True)
class Found:
    kind: Literal["missing", "file", "folder"]
    real: str
    """The path with its links resolved, even if they lead to something that is missing."""


def assume_file(path: str) -> Found:
    return Found("file", path)


@dataclass(frozen=True)
class Place:
    worktree: str
    scratch: tuple[str, ...] = ()
    """Other folders that are the Run's own. Using them is no concern."""
    look: Callable[[str], Found] = assume_file
    names: Callable[[str], Iterable[str]] | None = None
    """Lists a folder, for globs. Without it, a glob is taken to match a file."""
    has_private_network: bool = False
    """Whether the loopback is the Run's own, so that a call to it stays in the sandbox."""


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Disk:
    """A model of the files in a `Place`, with the changes that earlier parts of a command make."""

    def __init__(self, place: Place, spend: Callable[[int], None]) -> None:
        self._place, self._spend = place, spend
        self.has_private_network = place.has_private_network
        self._seen: dict[str, Found] = {}
        self.folders: set[str] = set()
        self.written: set[str] = set()
        self.links: dict[str, str] = {}
        self.copies: list[tuple[str, str]] = []
        """Each path that something was moved or copied to, and where it came from."""
        self.worktree = self.find(place.worktree).real
        self.scratch = [self.find(folder).real for folder in place.scratch]

    def find(self, path: str) -> Found:
        """Resolves a path one name at a time, as the kernel does.

        So `link/..` is the parent of the link's target.
        """
        names = [name for name in path.split("/") if name not in ("", ".")]
        self._spend(1 + len(names) * (4 + len(self.copies) + len(path) // 64) // 16)
        if self.links and ".." in names:
            raise Unreadable("it makes a link and then goes through ..")
        found = Found("folder", "/")
        for name in names:
            here = posixpath.normpath(posixpath.join(found.real, name))
            found = self.find(self.links[here]) if here in self.links else self._at(here)
        return found

    def before(self, path: str) -> Found:
        """Returns what is at a path before the command starts."""
        if path not in self._seen:
            self._spend(2)
            self._seen[path] = self._place.look(path) if is_known(path) else assume_file(path)
        return self._seen[path]

    def is_scratch(self, real: str) -> bool:
        near_worktree = is_within(real, self.worktree) or is_within(self.worktree, real)
        return not near_worktree and any(is_within(real, each) for each in self.scratch)

    def is_own(self, real: str) -> bool:
        return any(is_within(real, each) for each in (self.worktree, *self.scratch))

    def may_match(self, path: str) -> bool:
        return not self._place.names and bool(GLOB.search(path))

    def names(self, folder: str) -> list[str]:
        real = self.find(folder).real
        if not (self._place.names and self.is_own(real) and is_known(real)):
            return []
        sources = [old + real[len(new) :] for new, old in self.copies if is_within(real, new)]
        folders = (each for each in (real, *sources) if self.before(each).kind == "folder")
        made = (*self.folders, *self.written, *self.links, *(new for new, _ in self.copies))
        names = {name for each in folders for name in self._place.names(each)}
        self._spend(1 + (len(names) + len(made)) // 8)
        names |= {posixpath.basename(each) for each in made if posixpath.dirname(each) == real}
        return sorted(names)

    def glob(self, pattern: str, cwd: str) -> list[str]:
        matches = [""]
        for part in pattern.split("/"):
            matches = [
                f"{match}{name}/"
                for match in matches
                for name in self._matching(part, posixpath.join(cwd, match))
            ]
            self._spend(len(matches))
        there = (each for each in matches if self._exists(posixpath.join(cwd, each)))
        return [each[:-1] for each in there]

    def _exists(self, path: str) -> bool:
        found = self.find(path)
        elsewhere = found.real != posixpath.normpath(path) or not self.is_own(found.real)
        return found.kind != "missing" or found.real in self.written or elsewhere

    def _matching(self, part: str, folder: str) -> list[str]:
        """Returns the names in a folder that match one part of a glob.

        A folder that is not the Run's own is never listed, and the pattern then stays as it is.
        """
        if not (GLOB.search(part) and self.is_own(self.find(folder).real)):
            return [part]
        if len(part) > 255 or re.search(r"\[[:=.]\w*[:=.]\]", part):
            raise Unreadable("it has a glob that is too intricate")
        names = self.names(folder)
        shown = [*names, ".."] if part[0] == "." else [each for each in names if each[0] != "."]
        return [name for name in shown if fnmatchcase(name, part.replace("[^", "[!"))]

    def _at(self, path: str) -> Found:
        found, origin = self.before(path), path
        if found != Found("missing", path):
            return found
        for new, old in reversed(self.copies):
            if is_within(origin, new):
                origin = old + origin[len(new) :]
                if (source := self.before(origin)).kind != "missing":
                    return Found(source.kind, path if source.real == origin else source.real)
        return Found("folder", path) if origin in self.folders else found
