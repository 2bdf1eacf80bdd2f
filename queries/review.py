"""A Run's diff, and where its threads stand in it. Both are derived afresh by the host."""

from collections.abc import Iterable
from contextlib import suppress

from cachetools import LRUCache

from domain.refusals import Invalid, Refusal, Unavailable
from domain.review import REVIEW, Anchor, Review, Thread
from domain.values import shorten
from queries.reader import Reader
from schemas.api import review as api
from schemas.api.run import RunView
from schemas.host import diff
from schemas.host.queries import Host

QUOTE_MAX = 500
_PLACES: LRUCache[diff.Move, diff.Place] = LRUCache(20_000)
"""Keyed by the two trees, so an entry cannot go stale."""


async def review(reader: Reader, run: str) -> Review:
    return await reader.state_or(REVIEW, run, Review())


async def last_reviewed(reader: Reader, run: str, account: str) -> diff.Reviewed | None:
    sql = "SELECT base, tree FROM views.reviewed WHERE run = %s AND account = %s"
    return next((diff.Reviewed(**row) for row in await reader.rows(sql, run, account)), None)


def diff_query(
    run: RunView, selection: api.Selection, reviewed: diff.Reviewed | None
) -> diff.Diff | None:
    """Returns the host query for the diff from base to last snapshot, once there is a worktree."""
    if selection.since_review and not reviewed:
        raise Refusal("not_reviewed", "You have not reviewed this Run yet. Read all its changes.")
    if not (run.base and run.tree):
        return None
    return diff.Diff(
        project=run.project_id,
        run=run.id,
        base=run.base,
        tree=run.tree,
        since=reviewed if selection.since_review else None,
        **selection.model_dump(exclude={"since_review"}),
    )


def diff_view(changes: diff.Changes, ticks: dict[str, str]) -> api.DiffView:
    files, (added, removed) = changes.files, changes.lines or (None, None)
    return api.DiffView(
        old=changes.old,
        new=changes.new,
        total=changes.total,
        added=added,
        removed=removed,
        files=[api.FileView(**dict(f), viewed=ticks.get(f.path) == f.version) for f in files],
    )


async def lines(host: Host, run: RunView, selection: api.LineSelection) -> diff.Lines:
    wanted = dict(selection) | {"tree": selection.tree or _trees(run)[1]}
    query = diff.Read(project=run.project_id, run=run.id, **wanted)
    return await host.ask(run.host, query, diff.Lines)


async def anchor(host: Host, run: RunView, new: api.NewThread) -> Anchor:
    """Anchors a new thread. The line's text is read from the tree, never taken from the caller."""
    base, tree = _trees(run)
    base, tree = new.base or base, new.tree or tree
    at = Anchor(tree=tree, base=base, side=new.side, path=new.path, line=new.line, text="")
    one_line = api.LineSelection(tree=at.holder, path=at.path, first=at.line, count=1)
    found = await lines(host, run, one_line)
    if not found.lines:
        advice = f"The {at.side} side of {at.path!r} ends at line {found.total}."
        raise Invalid("line_not_found", advice)
    return at.but(text=shorten(found.lines[0].removesuffix("\r"), QUOTE_MAX))


async def threads(
    host: Host, run: RunView, found: dict[str, Thread], since: diff.Reviewed | None = None
) -> list[api.ThreadView]:
    """Places each thread in the diff.

    In the changes `since` a review, a thread on a line of the base may have no place, and yet not
    be outdated.
    """
    if not found:
        return []
    base, tree = _trees(run)
    moves = {
        id: [_move(each.anchor, base, since), _move(each.anchor, base)]
        if each.anchor.side == "old"
        else [_move(each.anchor, tree)]
        for id, each in found.items()
    }
    places = await _follow(host, run, (m for each in moves.values() for m in each))
    return [_view(id, found[id], [places.get(each) for each in moves[id]]) for id in found]


def _trees(run: RunView) -> tuple[str, str]:
    if not (run.base and run.tree):
        raise Refusal("no_diff_yet", "The Run has no worktree yet. Wait until it has started.")
    return run.base, run.tree


def _move(at: Anchor, to: str, since: diff.Reviewed | None = None) -> diff.Move:
    return diff.Move(spot=diff.Spot(tree=at.holder, path=at.path, line=at.line), to=to, since=since)


async def _follow(
    host: Host, run: RunView, moves: Iterable[diff.Move]
) -> dict[diff.Move, diff.Place | None]:
    """Asks the host where lines have moved. If it is down, threads show without their places."""
    places = {
        move: diff.Place(path=move.spot.path, line=move.spot.line)
        if move.spot.tree == move.to and not move.since
        else _PLACES.get(move)
        for move in moves
    }
    if unknown := tuple(move for move, place in places.items() if not place):
        with suppress(Unavailable, Invalid):
            query = diff.Follow(project=run.project_id, run=run.id, moves=unknown)
            told = await host.ask(run.host, query, diff.Places)
            _PLACES.update(learnt := dict(zip(unknown, told.places, strict=True)))
            places |= learnt
    return places


def _view(id: str, thread: Thread, places: list[diff.Place | None]) -> api.ThreadView:
    here = places[0] or diff.Place(path=thread.anchor.path, line=None)
    return api.ThreadView(
        id=id,
        anchor=thread.anchor,
        path=here.path,
        line=here.line,
        outdated=not any(each and each.line for each in places) if all(places) else None,
        resolved_by=thread.resolved_by and thread.resolved_by.name,
        comments=[api.CommentView(text=c.text, by=c.by.name, at=c.at) for c in thread.comments],
    )
