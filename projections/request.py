"""The inbox: requests, most critical first and then oldest first."""

from collections.abc import Iterator
from typing import get_args

from domain.request import AnswerSaved, Criticality, Request
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.requests (
        id text PRIMARY KEY, run text NOT NULL, rank bigint NOT NULL, state text NOT NULL,
        in_inbox boolean NOT NULL, answered bigint
    );
    CREATE INDEX ON views.requests (rank) WHERE in_inbox;
    CREATE INDEX ON views.requests (run) WHERE in_inbox;
    CREATE INDEX ON views.requests (answered) WHERE answered IS NOT NULL;
"""
UPSERT = """
    INSERT INTO views.requests AS old VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (id) DO UPDATE
    SET state = excluded.state, in_inbox = excluded.in_inbox,
        answered = coalesce(old.answered, excluded.answered)
"""
MOST_CRITICAL_FIRST = get_args(Criticality)[::-1]


def writes(change: Change) -> Iterator[Write]:
    old, new = change.before, change.after
    if not isinstance(new, Request):
        return
    if not isinstance(old, Request) or (old.state, old.in_inbox) != (new.state, new.in_inbox):
        rank = (MOST_CRITICAL_FIRST.index(new.question.criticality) << 56) + change.position
        by_rule = bool(new.answer and new.answer.rule)  # What is automatic troubles nobody.
        answered = (
            change.position if isinstance(change.event, AnswerSaved) and not by_rule else None
        )
        yield UPSERT, (change.id, new.run, rank, new.state, new.in_inbox and not by_rule, answered)
