"""All the evidence that a Run ever had, and what became of it."""

from collections.abc import Iterator

from domain.run.events import EvidenceCarried, EvidenceRecorded, EvidenceStaled
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.evidence (
        run text, id bigint, key text NOT NULL, made text NOT NULL, state text NOT NULL,
        reason text, PRIMARY KEY (run, id)
    );
"""
LATEST = "WHERE run = %s AND key = ANY(%s) AND state <> 'superseded'"


def writes(change: Change) -> Iterator[Write]:
    match change.event:
        case EvidenceRecorded() as made:
            yield (
                f"UPDATE views.evidence SET state = 'superseded' {LATEST}",
                (change.id, [made.key]),
            )
            values = (change.id, change.position, made.key, made.model_dump_json())
            yield "INSERT INTO views.evidence VALUES (%s, %s, %s, %s, 'current')", values
        case EvidenceStaled(keys=keys, reason=reason):
            sql = f"UPDATE views.evidence SET state = 'stale', reason = %s {LATEST}"
            yield sql, (reason, change.id, list(keys))
        case EvidenceCarried(keys=keys, tree=tree):
            reason = f"carried over to the merged tree {tree[:7]}"
            yield f"UPDATE views.evidence SET reason = %s {LATEST}", (reason, change.id, list(keys))
