"""The inbox, and single requests with their trail."""

from domain.action import Action
from domain.project import PROJECT
from domain.request import REQUEST, Request
from domain.review import REVIEW
from domain.run.history import RUN
from queries.paging import PAGE, next_cursor
from queries.policy import why
from queries.reader import Reader
from schemas.api.base import Page
from schemas.api.request import AnswerView, RequestView
from schemas.api.run import Moment

TRAIL_MAX = 200
WAITING = """in_inbox AND NOT EXISTS (
    SELECT FROM views.streams AS s WHERE s.quarantined IS NOT NULL
    AND (s.kind, s.id) IN (('run', requests.run), ('request', requests.id))
)"""


async def inbox(reader: Reader, after: int | None = None) -> Page[RequestView]:
    sql = (
        f"SELECT id, rank FROM views.requests WHERE {WAITING} AND rank > %s ORDER BY rank LIMIT %s"
    )
    rows = await reader.rows(sql, after or 0, PAGE)
    return Page(
        items=await _listed(reader, [row["id"] for row in rows]), next=next_cursor(rows, "rank")
    )


async def open_count(reader: Reader) -> int:
    sql = f"SELECT count(*) FROM views.requests WHERE {WAITING} AND state = 'open'"
    return int((await reader.rows(sql))[0]["count"])


async def answered(reader: Reader, limit: int) -> list[RequestView]:
    sql = "SELECT id FROM views.requests WHERE answered IS NOT NULL ORDER BY answered DESC LIMIT %s"
    return await _listed(reader, [row["id"] for row in await reader.rows(sql, limit)])


async def of_run(reader: Reader, run: str) -> list[RequestView]:
    sql = f"SELECT id FROM views.requests WHERE {WAITING} AND run = %s ORDER BY rank LIMIT 10"
    return [await request(reader, row["id"]) for row in await reader.rows(sql, run)]


async def request(reader: Reader, id: str) -> RequestView:
    state = await reader.state(REQUEST, id)
    [view] = await _views(reader, {id: state})
    if state.question.action:
        view.action = Action.model_validate_json(await reader.blob(state.question.action))
    if state.question.document:
        view.document = (await reader.blob(state.question.document)).decode(errors="replace")
    if (view.kind, view.state) == ("review", "open"):
        reviews = await reader.states(REVIEW, [state.run])
        view.open_threads = sum(len(each.open_threads) for each in reviews.values())
    if view.answer and state.answer:
        view.answer.values = await reader.json(state.answer.values)
    sql = "SELECT * FROM views.timeline WHERE request = %s ORDER BY position DESC LIMIT %s"
    view.trail = [Moment(**row) for row in reversed(await reader.rows(sql, id, TRAIL_MAX))]
    return view


async def _listed(reader: Reader, ids: list[str]) -> list[RequestView]:
    return await _views(reader, await reader.states(REQUEST, ids))


async def _views(reader: Reader, requests: dict[str, Request]) -> list[RequestView]:
    runs = await reader.states(RUN, {request.run for request in requests.values()})
    projects = await reader.states(PROJECT, {request.project for request in requests.values()})
    return [
        _view(id, request, runs[request.run].launch.key, projects[request.project].name)
        for id, request in requests.items()
    ]


def _view(id: str, request: Request, key: str, project: str) -> RequestView:
    question, given, problem = request.question, request.answer, request.problem
    answer = None
    if given and request.chosen:
        answer = AnswerView(
            option=given.option,
            label=request.chosen.label,
            text=given.text,
            by=given.by.name,
            at=given.at,
            reused_from=request.reused_from,
            rule=given.rule,
        )
    last = request.last_report.diagnostic if request.last_report else "none"
    diagnostic = (
        f"code={problem.code} request={id} run={request.run} job={request.job} "
        f"state={request.state} attempts={request.attempts} last_reply={last}"
        if problem
        else ""
    )
    return RequestView(
        **question.model_dump(exclude={"problem", "action", "document", "assessment"}),
        why=why(question),
        id=id,
        run_id=request.run,
        project_id=request.project,
        state=request.state,
        answer=answer,
        reason=question.problem,
        delivery=problem,
        diagnostic=diagnostic,
        attempts=request.attempts,
        parked=request.parked,
        created_at=request.at,
        key=key,
        project=project,
    )
