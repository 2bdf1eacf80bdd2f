"""The inbox: requests, most critical first and then oldest first."""

from collections.abc import Iterator
from typing import get_args

from domain.request.events import AnswerSaved
from domain.request.state import Request
from domain.request.values import Criticality
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.requests (
        id text COLLATE "C" PRIMARY KEY, project text NOT NULL, task text NOT NULL,
        run text NOT NULL, rank bigint NOT NULL, answered bigint, state text NOT NULL,
        in_inbox boolean NOT NULL, person text NOT NULL
    );
    CREATE INDEX ON views.requests (rank) WHERE in_inbox;
    CREATE INDEX ON views.requests (run) WHERE in_inbox;
    CREATE INDEX ON views.requests (answered) WHERE answered IS NOT NULL;
"""
UPSERT = """
    INSERT INTO views.requests AS old VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s)
    ON CONFLICT (id) DO UPDATE SET answered = coalesce(old.answered, excluded.answered),
        (state, in_inbox, person) = (excluded.state, excluded.in_inbox, excluded.person)
"""
MOST_CRITICAL_FIRST = get_args(Criticality)[::-1]


def writes(change: Change) -> Iterator[Write]:
    old, new = change.before, change.after
    if isinstance(new, Request) and (not isinstance(old, Request) or _row(old) != _row(new)):
        rank = (MOST_CRITICAL_FIRST.index(new.question.criticality) << 56) + change.position
        by_a_person = isinstance(change.event, AnswerSaved) and not change.event.answer.rule
        answered = change.position if by_a_person else None
        yield UPSERT, (change.id, new.project, new.task, new.run, rank, answered, *_row(new))


def _row(request: Request) -> tuple[str, bool, str]:
    by_rule = bool(request.answer and request.answer.rule)  # What is automatic troubles nobody.
    person = request.person.name if request.person else ""
    return request.state, request.in_inbox and not by_rule, person
