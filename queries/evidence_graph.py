"""The evidence graph: what each attempt used and produced."""

import asyncio

from cachetools import LRUCache

from domain.refusals import NotFound
from queries.reader import Reader
from schemas.api.evidence import AttemptView, EvidenceView
from schemas.junit import Tests, read_junit

ATTEMPTS_MAX, HISTORY_MAX = 500, 20
_TESTS: LRUCache[str, Tests | None] = LRUCache(200)


async def evidence(reader: Reader, run: str) -> list[EvidenceView]:
    """Lists all the evidence that a Run ever had, oldest first."""
    rows = await reader.rows("SELECT * FROM views.evidence WHERE run = %s ORDER BY id", run)
    return [
        EvidenceView(**row, tests=await _tests(reader, row["sort"], row["body"])) for row in rows
    ]


async def with_body(reader: Reader, run: str, id: int) -> tuple[EvidenceView, bytes]:
    for view in await evidence(reader, run):
        if view.id == id:
            return view, await reader.blob(view.body) if view.body else b""
    raise NotFound("evidence_not_found", "The Run has no such evidence.")


async def attempts(reader: Reader, run: str, node: str | None = None) -> list[AttemptView]:
    """Lists a Run's attempts, oldest first. Given a `node`, it adds their prompts and results."""
    sql = """SELECT * FROM views.attempts WHERE run = %s AND node = coalesce(%s, node)
             ORDER BY position DESC LIMIT %s"""
    rows = await reader.rows(sql, run, node, HISTORY_MAX if node else ATTEMPTS_MAX)
    made = [each for each in await evidence(reader, run) if not each.inherited_from]
    views = []
    for row in reversed(rows):
        own = [each for each in made if (each.node, each.attempt) == (row["node"], row["number"])]
        views.append(view := AttemptView(**row, evidence=own))
        if node:
            view.values = await reader.json(row["result"])
            view.prompts = await _prompts(reader, run, row["jobs_before"], row["last_job"])
    return views


async def _prompts(reader: Reader, run: str, after_job: int, last_job: int | None) -> list[str]:
    """Returns the prompts of some jobs. A long one is stored in consecutive transcript entries."""
    sql = """SELECT string_agg(text, '' ORDER BY number) AS text FROM (
                 SELECT *, number - row_number() OVER (PARTITION BY job ORDER BY number) AS piece
                 FROM transcripts WHERE run = %s AND kind = 'prompt'
                 AND job > %s AND job <= coalesce(%s, job)
             ) AS pieces GROUP BY job, piece ORDER BY job, piece"""
    return [row["text"] for row in await reader.rows(sql, run, after_job, last_job)]


async def _tests(reader: Reader, sort: str, body: str | None) -> Tests | None:
    """Parses a test report. It is a blob, and projections read only events."""
    if sort != "test_report" or not body:
        return None
    if body not in _TESTS:
        _TESTS[body] = await asyncio.to_thread(read_junit, await reader.blob(body))
    return _TESTS[body]
