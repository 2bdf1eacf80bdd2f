"""`make projections`: records a digest of the rows that each projection makes of the history.

A record says how many events it covers, so the history can grow without changing it.
"""

import json
import sys
from functools import cache
from pathlib import Path

import orjson

from domain.values import digest
from projections.projector import PROJECTIONS, Recorded, fold_batch
from projections.writing import Row
from tests.upgrades.history import History

FILE = Path(__file__).parents[1] / "data/projections.json"
PROJECTED = {each.__name__: each for each in PROJECTIONS}


@cache
def batches():
    """Each event is a batch of its own, so the rows of every passing state count."""
    streams, events = {}, enumerate(History.read().events, 1)
    return [fold_batch(streams, [Recorded(n, each.source, each.stored)]) for n, each in events]


def record_of(projection, events=None):
    covered = batches()[:events]
    writes = [
        (write.table.name, write.columns) if isinstance(write, Row) else tuple(write)
        for batch in covered
        for change in batch
        for write in projection.writes(change)
    ]
    rows = digest(orjson.dumps(writes, option=orjson.OPT_SORT_KEYS))
    return {"version": projection.VERSION, "events": len(covered), "rows": rows}


def unversioned(projections, records):
    """The projections whose rows differ from their record, though their version does not."""
    return [
        name
        for name, projection in projections.items()
        if (record := records.get(name))
        and record["version"] >= projection.VERSION
        and record_of(projection, record["events"]) != record
    ]


if __name__ == "__main__":
    if changed := unversioned(PROJECTED, json.loads(FILE.read_text()) if FILE.exists() else {}):
        sys.exit(f"The rows have changed. Raise VERSION in: {', '.join(changed)}.")
    records = {name: record_of(each) for name, each in PROJECTED.items()}
    FILE.write_text(json.dumps(records, indent=2) + "\n")
