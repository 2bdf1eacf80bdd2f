"""A Run's diff."""

from cachetools import LRUCache

from schemas.api.run import RunView
from schemas.host.diff import Changes, Diff
from schemas.host.queries import Host

_CHANGES: LRUCache[Diff, Changes] = LRUCache(8)
"""Keyed by the two trees, so an entry cannot go stale."""


async def changes(host: Host, view: RunView, offset: int = 0, path: str | None = None) -> Changes:
    """Derived afresh from the mirror, between the base and the last snapshot."""
    if not (view.base and view.tree):
        return Changes(files=(), total=0, added=0, removed=0)
    query = Diff(project=view.project_id, old=view.base, new=view.tree, offset=offset, path=path)
    if (found := _CHANGES.get(query)) is None:
        found = _CHANGES[query] = await host.ask(query, Changes)
    return found
