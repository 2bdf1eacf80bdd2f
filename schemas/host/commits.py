"""What the server asks a host about a Run's own commits."""

from typing import Literal

from domain.values import Value
from schemas.host.diff import RunQuery


class ListCommits(RunQuery):
    type: Literal["list_commits"] = "list_commits"
    base: str
    head: str
    tree: str


class Commit(Value):
    id: str
    author: str
    subject: str


class OwnCommits(Value):
    commits: tuple[Commit, ...] = ()
    """The newest 200 commits."""
    total: int = 0
    unseen_files: tuple[str, ...] = ()
    """Up to 200 files that these commits write and that the Run's diff does not show."""
    unseen_total: int = 0
