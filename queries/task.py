"""A task, as far as the caller may see it."""

from domain.access import Rights
from domain.project import PROJECT, Project
from domain.refusals import no_such
from domain.request.state import REQUEST
from domain.run.evolve import RUN
from domain.task.state import TASK, Task
from queries import request as requests
from queries import run as runs
from queries.paging import END, PAGE, next_cursor
from queries.project import runners
from queries.reader import Reader
from schemas.api.base import Page
from schemas.api.clarification import ClarificationView
from schemas.api.run import Moment
from schemas.api.schedule import ScheduleView
from schemas.api.task import AttachmentView, RelationView, Setting, TaskRef, TaskSummary, TaskView
from schemas.flow.loading import DEFAULT_FLOW, built_in_flows
from schemas.flow.package import unpack

SHOWN_AS_THEY_ARE = ("key", "title", "state", "priority", "triage", "runs", "summary")


async def task(reader: Reader, rights: Rights, id: str) -> TaskView:
    state = await reader.state(TASK, id)
    live = await reader.states(RUN, state.live)
    corrections, asked = state.superseded, state.clarifications
    return TaskView(
        **dict((await summaries(reader, rights, [id]))[id]),
        prompt=(await reader.blob(state.prompt)).decode(),
        prompt_digest=state.prompt,
        editable=state.state != "abandoned" and all(run.is_amendable for run in live.values()),
        settings=await _settings(reader, state, await reader.state(PROJECT, state.project)),
        attachments=[AttachmentView(**dict(each)) for each in state.attachments.values()],
        clarifications=[
            ClarificationView(
                **dict(view.for_caller(rights)),
                blocking=asked[view.id].blocking,
                superseded_by=corrections.get(view.id),
            )
            for view in await requests.listed(reader, list(asked))
        ],
    )


async def summaries(reader: Reader, rights: Rights, ids: list[str]) -> dict[str, TaskSummary]:
    tasks = await reader.states(TASK, ids)
    latest = await runs.summaries(reader, [t.current_run for t in tasks.values() if t.current_run])
    others = await reader.states(
        TASK, {each.other(id) for id, task in tasks.items() for each in task.relations.values()}
    )
    holding = await reader.states(
        REQUEST,
        [id for task in tasks.values() for id, each in task.open_requests.items() if each.blocking],
    )
    sql = """SELECT task, person FROM views.requests
             WHERE in_inbox AND state = 'open' AND run <> '' AND task = ANY(%s) ORDER BY rank"""
    asked = await reader.rows(sql, ids)
    sql = "SELECT id, lane FROM views.tasks WHERE id = ANY(%s)"
    lanes = {row["id"]: row["lane"] for row in await reader.rows(sql, ids)}
    views = {}
    for id, task in tasks.items():
        relations = _relations(id, task, others, rights)
        awaited = [r.assignee.name for r in holding.values() if r.task == id and r.assignee]
        run = latest.get(task.current_run or "")
        needs = [each["person"] or "anybody" for each in asked if each["task"] == id]
        needs += [run.awaits_message_from] if run and run.awaits_message_from else []
        is_blocked = any(each.blocking for each in relations)
        views[id] = TaskSummary(
            **{name: getattr(task, name) for name in SHOWN_AS_THEY_ARE},
            id=id,
            lane=lanes[id],
            project_id=task.project,
            assignee=task.assignee and task.assignee.name,
            flow=task.choices.flow,
            hold="clarification_pending" if awaited else "blocked" if is_blocked else None,
            awaited=list(dict.fromkeys(awaited)),
            relations=relations,
            schedule=_schedule(task),
            needs=list(dict.fromkeys(needs)),
            latest=run,
        )
    return views


async def discussion(reader: Reader, id: str, after: int | None = None) -> Page[Moment]:
    """Newest first."""
    sql = """SELECT * FROM views.discussion WHERE task = %s AND position < %s
             ORDER BY position DESC LIMIT %s"""
    rows = await reader.rows(sql, id, after or END, PAGE)
    return Page(items=[Moment(**row) for row in rows], next=next_cursor(rows, "position"))


async def attachment(reader: Reader, id: str, name: str) -> bytes:
    if not (found := (await reader.state(TASK, id)).attachments.get(name)):
        raise no_such("attachment", name)
    return await reader.blob(found.body)


def _relations(id: str, task: Task, others: dict[str, Task], rights: Rights) -> list[RelationView]:
    """Of a project that the caller may not see, only the fact of a blocker shows."""
    views = []
    for relation in task.relations.values():
        other = others[other_id := relation.other(id)]
        blocking = relation.waiter == id and not other.releases(relation)
        seen = TaskRef(id=other_id, **vars(other)) if other.project in rights.roles else None
        if seen or blocking:
            outgoing = relation.source == id
            views.append(
                RelationView(
                    id=relation.id,
                    kind=relation.kind,
                    outgoing=outgoing,
                    blocking=blocking,
                    task=seen,
                )
            )
    return views


def _schedule(task: Task) -> ScheduleView | None:
    if not (schedule := task.schedule):
        return None
    shown = dict(schedule) | {"by": schedule.by.name}
    return ScheduleView(**shown, next_at=task.next_at, intent=task.intent)


async def _settings(reader: Reader, task: Task, project: Project) -> dict[str, Setting]:
    own, chosen = task.choices, task.choices.over(project.defaults)
    usual = next((each.name for each in await runners(reader) if not each.config.scripted), None)

    def setting(own: str | None, chosen: str | None, default: str | None) -> Setting:
        source = "task" if own else "project" if chosen else "default"
        return Setting(value=chosen or default, source=source)

    fallbacks = {"flow": DEFAULT_FLOW, "runner": usual, "base_branch": chosen.target_branch}
    settings = {
        name: setting(getattr(own, name), getattr(chosen, name), fallbacks.get(name))
        for name in ("flow", "runner", "base_branch", "target_branch", "promotion", "mode")
    }
    name = chosen.flow or DEFAULT_FLOW
    attached = project.flows.get(name)
    package = unpack(await reader.blob(attached)) if attached else built_in_flows()[name].package
    return settings | {
        f"bindings.{slot}": setting(
            own.bindings.get(slot), chosen.bindings.get(slot), settings["runner"].value
        )
        for slot in sorted(package.flow.slots - {""})
    }
