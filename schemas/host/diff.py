"""What the server asks a host about the trees in a Run's store."""

from typing import Literal

from domain.values import Value

FILES_PER_PAGE = 50
FILES_PER_OUTLINE = 6 * FILES_PER_PAGE
FILE_BYTES_MAX = 64 * 2**20
"""A larger file is listed, and never opened."""


class Reviewed(Value):
    """A tree on which someone decided, and the Run's base at that time."""

    base: str
    tree: str


class Diff(Value):
    """A page of files."""

    type: Literal["diff"] = "diff"
    project: str
    run: str
    base: str
    tree: str
    since: Reviewed | None = None
    filter: str = ""
    offset: int = 0
    around: str | None = None
    """The page that holds this file, if any does, whatever `offset` says."""
    path: str | None = None
    """One file alone, which is then not folded."""
    start: int = 0
    lines: int | None = None
    """With `path`: a piece of its patch, of this many lines from the byte `start`."""


class Rest(Value):
    """Where a patch goes on: the byte, and the next line's number on each side."""

    start: int
    old: int
    new: int


class ListedFile(Value):
    path: str
    old_path: str | None
    status: Literal["added", "deleted", "renamed", "modified"]
    version: str
    """Changes whenever the file does."""


class ChangedFile(ListedFile):
    mode: str | None
    """What it has become, if that is not a plain file, or was something else before."""
    size: int
    """In bytes, of the larger side."""
    binary: bool = False
    folded: Literal["generated", "large"] | None = None
    added: int | None = None
    """`None` for a binary file, and for one that is too large to count in passing."""
    removed: int | None = None
    patch: str | None = None
    """`None` if it is folded."""
    rest: Rest | None = None


class Changes(Value):
    old: str
    """The commit or tree on the left."""
    new: str
    total: int
    offset: int
    files: tuple[ChangedFile, ...]
    outline: tuple[ListedFile, ...]
    """The files of this page and of its neighbours, from a multiple of `FILES_PER_OUTLINE`."""

    @property
    def lines(self) -> tuple[int, int] | None:
        """Added and removed in all, if all files are on this page and were counted."""
        counted = [each for each in self.files if each.binary or each.added is not None]
        if len(counted) < self.total:
            return None
        return sum(f.added or 0 for f in counted), sum(f.removed or 0 for f in counted)


class Read(Value):
    type: Literal["read"] = "read"
    project: str
    run: str
    tree: str
    path: str
    first: int
    count: int


class Lines(Value):
    first: int
    lines: tuple[str, ...]
    total: int


class Spot(Value):
    tree: str
    path: str
    line: int


class Move(Value):
    """A line, and the tree to look for it in."""

    spot: Spot
    to: str
    since: Reviewed | None = None
    """Look instead on the old side of the changes since then. `to` is the base."""


class Follow(Value):
    type: Literal["follow"] = "follow"
    project: str
    run: str
    moves: tuple[Move, ...]


class Place(Value):
    path: str
    line: int | None
    """`None` if the line was changed or removed."""


class Places(Value):
    places: tuple[Place, ...]


DiffQuery = Diff | Read | Follow
