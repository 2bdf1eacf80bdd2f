"""All the evidence that a Run ever had, and what became of it."""

from collections.abc import Iterator

from domain.run.events import ApprovalCarried, EvidenceRecorded, EvidenceStaled
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.evidence (
        run text, position bigint, node text NOT NULL, attempt integer NOT NULL, type text NOT NULL,
        tree text NOT NULL, outcome text NOT NULL, passed boolean NOT NULL, "by" text,
        state text NOT NULL, reason text, PRIMARY KEY (run, position)
    );
"""
INSERT = "INSERT INTO views.evidence VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, 'current')"
LATEST = "WHERE run = %s AND node = %s AND state <> 'superseded'"


def writes(change: Change) -> Iterator[Write]:
    match change.event:
        case EvidenceRecorded() as made:
            yield f"UPDATE views.evidence SET state = 'superseded' {LATEST}", (change.id, made.node)
            place = (change.id, change.position, made.node, made.attempt)
            found = (made.type, made.tree, made.outcome, made.passed, made.by and made.by.name)
            yield INSERT, place + found
        case EvidenceStaled(nodes=nodes, reason=reason):
            for node in nodes:
                sql = f"UPDATE views.evidence SET state = 'stale', reason = %s {LATEST}"
                yield sql, (reason, change.id, node)
        case ApprovalCarried(node=node, tree=tree):
            reason = f"carried over to the merged tree {tree[:7]}"
            yield f"UPDATE views.evidence SET reason = %s {LATEST}", (reason, change.id, node)
