"""A site that hosts pull requests, and what Signoff sees there."""

from typing import Literal

from domain.values import Value

ReviewVerdict = Literal["approved", "changes_requested"]
ForgeKind = Literal["github", "gitlab", "gitea"]
"""Forgejo is `gitea`."""


class Forge(Value):
    kind: ForgeKind
    url: str
    """The repository's page, with no `.git` and no credentials."""
    api: str
    """Such as `https://api.github.com`."""
    path: str
    """The repository's full name, such as `team/shop`."""


class Pull(Value):
    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    head: str
    """The commit that it proposes."""
    draft: bool = False
    merge_commit: str | None = None
    """Once merged: the commit that the target had straight afterwards, where the forge says."""


class Ci(Value):
    """All checks of one commit together. It fails as soon as one does."""

    state: Literal["none", "pending", "success", "failure", "cancelled"] = "none"
    words: str = ""
    """A line for each check, with its result and its link, the failed ones first."""


class Remark(Value):
    """A review of a pull request, or a comment on it."""

    id: str
    author: str
    text: str = ""
    path: str | None = None
    line: int | None = None
    verdict: ReviewVerdict | None = None
    """Only a reviewer's standing one, and only if they may write to the repository."""
    commit: str | None = None
    """The one that a verdict is about, where the forge says."""
