"""The hosts that a Run and the Runs below it reached or tried."""

from collections.abc import Iterable

from domain.network import Traffic, added_up
from domain.project import PROJECT
from domain.run.history import RUN
from domain.run.network import access_of
from domain.run.state import Run
from queries.reader import Reader
from schemas.api.run import NetworkView

DESCENDANTS = """WITH RECURSIVE below AS (
    SELECT id FROM views.runs WHERE parent = %s
    UNION SELECT runs.id FROM views.runs JOIN below ON runs.parent = below.id
) SELECT id FROM below"""


async def network(reader: Reader, run: Run, *, has_children: bool) -> NetworkView:
    """A child works on a copy of the Run's code, and its changes may be in the Run's diff."""
    rows = await reader.rows(DESCENDANTS, run.id) if has_children else []
    children = (await reader.states(RUN, [row["id"] for row in rows])).values() if rows else ()
    below = added_up(each for child in children for each in child.traffic)
    access = access_of(run, await reader.state(PROJECT, run.launch.project))
    was_open = any(each.decision == "open" for each in (*run.traffic, *below))
    return NetworkView(
        is_open=was_open or (access.is_open and not run.ended),
        traffic=_for_review(run.traffic),
        children_traffic=_for_review(below),
    )


def _for_review(traffic: Iterable[Traffic]) -> list[Traffic]:
    """The hosts that nobody had configured come first, and then those that were sent the most."""
    return sorted(
        (each for each in traffic if each.decision != "open"),
        key=lambda each: (each.decision in ("listed", "operator"), -each.bytes_sent, each.host),
    )
