"""What the server asks a host about a Run's own commits."""

from typing import Literal

from domain.values import Value


class ListCommits(Value):
    type: Literal["list_commits"] = "list_commits"
    project: str
    run: str
    base: str
    head: str
    tree: str


class Commit(Value):
    id: str
    author: str
    subject: str


class OwnCommits(Value):
    commits: tuple[Commit, ...] = ()
    """The newest 200."""
    total: int = 0
    unseen_files: tuple[str, ...] = ()
    """Up to 200 files that these commits write and that the Run's diff does not show."""
    unseen_total: int = 0
