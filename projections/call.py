"""Every tool call of a Run's agents, with who or what decided it."""

from collections.abc import Iterator
from functools import partial

from domain.request.events import ActionFinished, AnswerSaved
from domain.request.state import Request
from domain.run.events import CalledUnasked
from projections.change import Change
from projections.writing import Table, Write

VERSION = 1
TABLES = """
    CREATE TABLE views.calls (
        id text PRIMARY KEY, run text, position bigint, at timestamptz, title text, action text,
        decision text, by text, rule text, request_id text, status text
    );
    CREATE INDEX ON views.calls (run, position);
"""
CALLS = Table("calls", ("id",))
"""A call's id is that of its request, or else the position of its event."""


def writes(change: Change) -> Iterator[Write]:
    event, request = change.event, change.after
    when = {"position": change.position, "at": change.envelope.time}
    if isinstance(event, CalledUnasked):
        call = event.model_dump(include={"title", "action", "status"})
        yield CALLS.row(id=str(change.position), run=change.id, decision="unasked", **call, **when)
    if not (isinstance(request, Request) and request.chosen):
        return
    question, row = request.question, partial(CALLS.row, id=change.id)
    if question.assessment or (request.kind.grants_access and not request.kind.is_tool_call):
        if isinstance(event, AnswerSaved):
            yield row(run=request.run, title=question.title, action=question.action, **when)
            yield row(request_id=change.id, by=event.answer.by.shown, rule=event.answer.rule)
            yield row(decision="allowed" if request.chosen.allows else "denied")
        elif isinstance(event, ActionFinished):
            yield row(status=event.status)
