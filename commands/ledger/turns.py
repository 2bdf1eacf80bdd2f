"""Keeps the decisions of several servers in one order.

The `ledger` table holds a random token, the turn. Every commit replaces the turn, and fails unless
its writer had seen the previous one. So each decision is made on all that was written before it,
even in streams that the decision only read.
"""

from typing import NamedTuple

from commands.ledger.recorder import Recorder
from domain.refusals import Unavailable

POSITION = "(SELECT coalesce(max(notification_id), 0) FROM events)"
LAST_COMMIT = f"""SELECT turn, {POSITION} AS position,
    (SELECT sha256(state) FROM events WHERE notification_id = {POSITION}) AS hash FROM ledger"""
TAKE_TURN = f"UPDATE ledger SET turn = CASE WHEN turn = %s AND {POSITION} = %s THEN %s END"
"""Violates the column's NOT NULL constraint if another server has written in the meantime."""
SHARED_LOCK = "SELECT pg_advisory_xact_lock_shared(hashtext('signoff writer'))"
EXCLUSIVE_LOCK = "SELECT pg_advisory_xact_lock(hashtext('signoff writer'))"
"""A server that lost a race takes this lock for its second try, so a busy one cannot starve it."""
HAS_EVENT = "SELECT FROM events WHERE notification_id = %s AND sha256(state) = %s"
REWOUND = "rewound"
"""The turn of a ledger that has lost events. It is final: hosts and JetStream still know them."""


class Commit(NamedTuple):
    """A commit's turn, with the position and SHA-256 of the ledger's last event at that time."""

    turn: str
    position: int
    hash: bytes


def last_commit(recorder: Recorder) -> Commit:
    """Reads the last commit of any server. Refuses a ledger that has lost events."""
    if (last := Commit(**recorder.query(LAST_COMMIT)[0])).turn == REWOUND:
        advice = "Run `signoff backup --keys`, and restore that into an empty home and database."
        raise Unavailable("ledger_rewound", f"The database has lost its last events. {advice}")
    return last


def require_event(recorder: Recorder, position: int, hash: bytes) -> None:
    """Stops all writing for good if the ledger lacks an event that is known to have committed.

    This happens after a failover to a replica that was behind, or a return to an old disk.
    """
    if position and not recorder.query(HAS_EVENT, position, hash):
        recorder.query("UPDATE ledger SET turn = %s RETURNING turn", REWOUND)
        last_commit(recorder)
