"""A Run in a person's hands."""

from schemas.api.base import Body, View
from schemas.host.branches import Commits


class NewReturn(Body):
    commits: Commits | None = None
    """From another machine. Without them, the work is taken from the Run's own worktree."""


class TakeoverView(View):
    owner: str
    commit: str | None
    """Where the owner's commits begin. Until it is known, the worktree is being made ready."""
    returning: bool
