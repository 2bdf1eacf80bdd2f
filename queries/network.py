"""The network traffic of a Run, of its descendants and of the Runs that it continues."""

from collections.abc import Iterable

from domain.network import Traffic, added_up
from domain.project import PROJECT
from domain.run.evolve import RUN
from domain.run.policy.network import access_of
from domain.run.state import Run
from queries.reader import Reader
from schemas.api.run import NetworkView

DESCENDANTS = """WITH RECURSIVE below AS (
    SELECT id FROM views.runs WHERE parent = %s
    UNION SELECT runs.id FROM views.runs JOIN below ON runs.parent = below.id
) SELECT id FROM below"""


async def network(reader: Reader, run: Run, *, has_children: bool) -> NetworkView:
    """Returns a Run's traffic. Its children's counts too, since they work on a copy of its code."""
    below = await _below(reader, run) if has_children else []
    earlier, latest = [], run
    while latest.launch.origin and not latest.launch.parent:
        latest = await reader.state(RUN, latest.launch.origin.run)
        earlier += [*latest.policy.traffic, *await _below(reader, latest)]
    access = access_of(run, await reader.state(PROJECT, run.launch.project))
    was_open = any(each.decision == "open" for each in (*run.policy.traffic, *below, *earlier))
    return NetworkView(
        is_open=was_open or (access.is_open and not run.ended),
        traffic=_for_review(run.policy.traffic),
        children_traffic=_for_review(added_up(below)),
        earlier_traffic=_for_review(added_up(earlier)),
    )


async def _below(reader: Reader, run: Run) -> list[Traffic]:
    descendants = await reader.states(RUN, await reader.ids(DESCENDANTS, run.id))
    return [each for child in descendants.values() for each in child.policy.traffic]


def _for_review(traffic: Iterable[Traffic]) -> list[Traffic]:
    """Sorts the hosts that nobody had configured first, and then by the bytes sent to them."""
    return sorted(
        (each for each in traffic if each.decision != "open"),
        key=lambda each: (each.decision in ("listed", "operator"), -each.bytes_sent, each.host),
    )
