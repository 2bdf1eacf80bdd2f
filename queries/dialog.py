"""A dialog's messages."""

from psycopg.rows import DictRow

from domain.run.evolve import RUN
from domain.run.state import Run
from queries.paging import END, PAGE, next_cursor
from queries.reader import Reader
from schemas.api.base import Page
from schemas.api.dialog import MessageState, MessageView


async def messages(reader: Reader, id: str, after: int | None = None) -> Page[MessageView]:
    """Lists a dialog's messages, newest first."""
    sql = """SELECT messages.*, body FROM views.messages JOIN blobs USING (digest)
             WHERE run = %s AND number < %s ORDER BY number DESC LIMIT %s"""
    rows = await reader.rows(sql, id, after or END, PAGE)
    run = await reader.state(RUN, id)
    return Page(items=[_view(run, row) for row in rows], next=next_cursor(rows, "number"))


def _view(run: Run, row: DictRow) -> MessageView:
    text, state = bytes(row["body"]).decode(), _state(run, row["number"])
    return MessageView(**row, text=text, by=row["sender"], state=state)


def _state(run: Run, number: int) -> MessageState:
    if number <= run.dialog.delivered:
        return "delivered"
    if not run.ended:
        return "saved"
    current = run.dialog.current
    return "outcome_unknown" if current and current.number == number else "undelivered"
