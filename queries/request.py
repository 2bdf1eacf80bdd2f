"""The inbox, and single requests with their trail."""

from dataclasses import dataclass
from datetime import UTC, datetime

from domain.access import Rights
from domain.action import Action
from domain.debate import Debate
from domain.project import PROJECT, Project
from domain.request.state import REQUEST, Request
from domain.review import REVIEW
from domain.run.evolve import RUN
from domain.run.jobs.outcomes import SetupChanged
from domain.run.lifecycle.controls import barred_from
from domain.run.state import Run
from domain.task.state import TASK, Task
from queries.paging import PAGE, next_cursor
from queries.people import accounts, members
from queries.reader import Reader
from queries.transcript import latest_call
from schemas.api.base import Page
from schemas.api.request import AnswerView, RequestView
from schemas.api.run import Moment
from schemas.network import file_warning

TRAIL_MAX, LOG_BYTES = 200, 4000
WAITING = """in_inbox AND NOT EXISTS (
    SELECT FROM views.streams AS s WHERE s.quarantined IS NOT NULL
    AND (s.kind, s.id) IN (('run', requests.run), ('request', requests.id))
)"""
MINE = "project = ANY(%s) AND (project || person) <> ALL(%s)"
"""In a project where I may answer, and not with somebody else who may."""


@dataclass(frozen=True)
class Counts:
    mine: int
    all: int


async def inbox(
    reader: Reader, rights: Rights, mine: bool = False, after: int | None = None
) -> Page[RequestView]:
    sql = f"""SELECT id, rank FROM views.requests WHERE {WAITING} AND project = ANY(%s)
              AND (NOT %s OR {MINE}) AND rank > %s ORDER BY rank LIMIT %s"""
    whose = await _whose(reader, rights)
    rows = await reader.rows(sql, list(rights.roles), mine, *whose, after or 0, PAGE)
    views = await listed(reader, [row["id"] for row in rows])
    return Page(items=[each.for_caller(rights) for each in views], next=next_cursor(rows, "rank"))


async def open_counts(reader: Reader, rights: Rights) -> Counts:
    sql = f"""SELECT count(*) FILTER (WHERE {MINE}) AS mine, count(*) AS all FROM views.requests
              WHERE {WAITING} AND state = 'open' AND project = ANY(%s)"""
    [row] = await reader.rows(sql, *await _whose(reader, rights), list(rights.roles))
    return Counts(**row)


async def answered(reader: Reader, rights: Rights, limit: int) -> list[RequestView]:
    sql = """SELECT id FROM views.requests WHERE answered IS NOT NULL AND project = ANY(%s)
             ORDER BY answered DESC LIMIT %s"""
    rows = await reader.rows(sql, list(rights.roles), limit)
    return await listed(reader, [row["id"] for row in rows])


async def of_run(reader: Reader, run: str) -> list[RequestView]:
    sql = f"SELECT id FROM views.requests WHERE {WAITING} AND run = %s ORDER BY rank LIMIT 10"
    return [await request(reader, row["id"]) for row in await reader.rows(sql, run)]


async def request(reader: Reader, id: str) -> RequestView:
    state = await reader.state(REQUEST, id)
    [view] = await _views(reader, {id: state})
    if state.question.action:
        view.action = Action.model_validate_json(await reader.blob(state.question.action))
        view.card = view.card.but(
            headline=state.kind.headline_for(view.action) or view.card.headline
        )
    view.debate = Debate(**shown) if (shown := await reader.json(state.question.debate)) else None
    if state.question.document:
        view.document = (await reader.blob(state.question.document)).decode(errors="replace")
    if state.question.log:
        view.log = (await reader.blob(state.question.log))[-LOG_BYTES:].decode(errors="replace")
    if view.card.is_review and view.state == "open":
        reviews = await reader.states(REVIEW, [state.run])
        view.open_threads = sum(len(each.open_threads) for each in reviews.values())
    if not state.kind.blocks_job and state.job is not None:
        view.latest_call = await latest_call(reader, state.run, state.job, state.at)
    if view.state == "open" and view.reason and view.reason.code == "setup_not_trusted":
        outcome = (await reader.state(RUN, state.run)).jobs.last_outcome
        if isinstance(outcome, SetupChanged):
            view.caution = file_warning(outcome.setup.network)
    if view.answer and state.answer:
        view.answer.values = await reader.json(state.answer.values)
    sql = "SELECT * FROM views.timeline WHERE request = %s ORDER BY position DESC LIMIT %s"
    view.trail = [Moment(**row) for row in reversed(await reader.rows(sql, id, TRAIL_MAX))]
    return view


async def listed(reader: Reader, ids: list[str]) -> list[RequestView]:
    return await _views(reader, await reader.states(REQUEST, ids))


async def _whose(reader: Reader, rights: Rights) -> tuple[list[str], list[str]]:
    """The values for MINE."""
    ids, everybody = [id for id in rights.roles if rights.has("member", id)], await accounts(reader)
    return ids, [
        id + each.name
        for id, project in (await reader.states(PROJECT, ids)).items()
        for each in members(project, everybody)
        if each.can_answer and each.name != rights.name
    ]


async def _views(reader: Reader, requests: dict[str, Request]) -> list[RequestView]:
    tasks = await reader.states(TASK, {request.task for request in requests.values()})
    projects = await reader.states(PROJECT, {request.project for request in requests.values()})
    runs = await reader.states(RUN, {r.run for r in requests.values() if r.kind.card.is_review})
    return [
        _view(id, request, tasks[request.task], projects[request.project], runs.get(request.run))
        for id, request in requests.items()
    ]


def _view(id: str, request: Request, task: Task, project: Project, run: Run | None) -> RequestView:
    question, given, problem = request.question, request.answer, request.problem
    answer = None
    if given and request.chosen:
        answer = AnswerView(
            option=given.option,
            label=request.chosen.label,
            text=given.text,
            by=given.by.name,
            via=given.by.token or None,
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
    kind, assignee = request.kind, request.assignee.name if request.assignee else None
    origin = request.origin.name if request.origin else None
    return RequestView(
        **question.model_dump(
            exclude={"problem", "action", "document", "log", "debate", "assessment"}
        ),
        card=kind.card_for(question, key=task.key, origin=origin, assignee=assignee),
        choices=kind.choices(question)
        if request.state == "open"
        else [kind.choice(question, option) for option in question.options],
        why=kind.why(question),
        caution=kind.caution,
        id=id,
        run_id=request.run or None,
        run_number=task.runs.index(request.run) + 1
        if task.runs[1:] and request.run in task.runs
        else None,
        task_id=request.task,
        assignee=assignee,
        origin=origin,
        addressee=None if request.run else request.assignee,
        barred=barred_from(question, run, project) if run else [],
        due_at=request.due,
        overdue=request.state == "open" and request.due < datetime.now(UTC),
        project_id=request.project,
        state=request.state,
        answer=answer,
        reason=question.problem,
        delivery=problem,
        diagnostic=diagnostic,
        attempts=request.attempts,
        parked=request.parked,
        created_at=request.at,
        key=task.key,
        project=project.name,
    )
