"""Every tool call of a Run's agents, with who or what decided it."""

from collections.abc import Iterator

from domain.request.events import ActionFinished, AnswerSaved
from domain.request.state import Request
from domain.run.events import CalledUnasked
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.calls (
        run text, position bigint, at timestamptz NOT NULL, title text NOT NULL,
        action text NOT NULL, decision text NOT NULL, by text, rule text, request_id text UNIQUE,
        status text, PRIMARY KEY (run, position)
    );
"""
INSERT = "INSERT INTO views.calls VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s)"


def writes(change: Change) -> Iterator[Write]:
    event, request, when = change.event, change.after, (change.position, change.envelope.time)
    if isinstance(event, CalledUnasked):
        call = (event.title, event.action, "unasked", None, None, None, event.status)
        yield INSERT, (change.id, *when, *call)
    elif isinstance(event, ActionFinished):
        yield "UPDATE views.calls SET status = %s WHERE request_id = %s", (event.status, change.id)
    elif isinstance(event, AnswerSaved) and isinstance(request, Request) and request.chosen:
        question, answer = request.question, event.answer
        if question.assessment or (request.kind.grants_access and not request.kind.is_tool_call):
            decided = (
                "allowed" if request.chosen.allows else "denied",
                answer.by.shown,
                answer.rule,
            )
            yield (
                INSERT,
                (request.run, *when, question.title, question.action, *decided, change.id, None),
            )
