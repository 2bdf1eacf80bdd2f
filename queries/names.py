"""Finds what a person means by a name, a task's key or the start of an id."""

from typing import Literal

from domain.installation import INSTALLATION, THIS
from domain.refusals import Invalid, NotFound
from queries.reader import Reader

Kind = Literal["project", "task", "run", "request"]
PREFIX_MIN = 4


async def resolve(reader: Reader, kind: Kind, name: str) -> str:
    """For a Run, a task's key means its latest Run."""
    if kind == "project":
        if id := (await reader.state(INSTALLATION, THIS)).projects.get(name.casefold()):
            return id
    elif kind == "request":
        sql = """SELECT requests.id FROM views.tasks JOIN views.requests USING (run)
                 WHERE key = upper(%s) AND in_inbox"""
        if ids := [row["id"] for row in await reader.rows(sql, name)]:
            advice = f"Name the request itself, so that no other gets the answer: {', '.join(ids)}"
            raise Invalid("ambiguous_id", advice)
    else:
        for row in await reader.rows("SELECT id, run FROM views.tasks WHERE key = upper(%s)", name):
            if found := row["id" if kind == "task" else "run"]:
                return str(found)
    sql = "SELECT id FROM views.streams WHERE kind = %s AND id BETWEEN %s AND %s LIMIT 2"
    rows = await reader.rows(sql, kind, name, name + "z") if len(name) >= PREFIX_MIN else []
    if len(rows) > 1:
        raise Invalid("ambiguous_id", f"Several {kind}s begin with {name!r}. Give more of the id.")
    if not rows:
        raise NotFound(f"{kind}_not_found", f"There is no {kind} {name!r}.")
    return str(rows[0]["id"])
