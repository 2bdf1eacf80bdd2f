"""What the server asks a host about the trees in a project's mirror."""

from typing import Literal

from domain.values import Value


class ChangedFile(Value):
    path: str
    old_path: str | None
    status: str
    mode: str | None
    """What it has become, if that is not a plain file, or was something else before."""
    added: int | None
    """`None` for a binary file."""
    removed: int | None
    patch: str | None = None
    """`None` if it was not asked for, or is too large."""


class Changes(Value):
    files: tuple[ChangedFile, ...]
    total: int
    added: int
    removed: int


class Diff(Value):
    type: Literal["diff"] = "diff"
    project: str
    old: str
    new: str
    offset: int = 0
    path: str | None = None
    """One file alone, with a far higher limit on its size."""


DiffQuery = Diff
