"""Studies. Their results are read from the Runs of their checks and judges."""

from collections.abc import Iterator

from psycopg.rows import DictRow

from domain.access import Rights
from domain.run.evolve import RUN
from domain.run.state import Run
from domain.study import exhibits, probes
from domain.study.events import Exhibit
from domain.study.probes import Reading
from domain.study.state import STUDY, Study
from domain.values import shorten
from queries.reader import Reader
from schemas.api.base import Page
from schemas.api.study import CandidateView, ProbeView, State, StudySummary, StudyView, VerdictView

WORDS_MAX = 2000


async def studies(reader: Reader, task: str) -> Page[StudySummary]:
    """Lists a task's studies, newest first."""
    sql = "SELECT id FROM views.studies WHERE task = %s ORDER BY number DESC"
    found = await reader.states(STUDY, await reader.ids(sql, task))
    live = await _live(reader, task)
    return Page(items=[_summary(each, live) for each in found.values()])


async def study(reader: Reader, id: str) -> StudyView:
    state = await reader.state(STUDY, id)
    opened, assessors = state.opened, await reader.states(RUN, state.assessors)
    shown = {
        label: state.frozen.get(label) or await _as_it_is(reader, run)
        for label, run in opened.candidates.items()
    }
    candidates = [
        CandidateView(
            label=label,
            run=run,
            exhibit=shown[label],
            at_work=_duration(shown[label].usage.seconds),
            readings=[
                await _reading(reader, assessors.get(state.assessor(label, number)))
                if state.frozen
                else Reading(state="pending")
                for number in range(len(opened.probes))
            ],
        )
        for label, run in opened.candidates.items()
    ]
    return StudyView(
        **dict(_summary(state, {run.id for run in assessors.values() if not run.ended})),
        criteria=opened.criteria or probes.CRITERIA,
        probes=[
            ProbeView(type=each.type, name=(each.type == "tests" and state.test) or each.name)
            for each in opened.probes
        ],
        candidates=candidates,
        verdicts=_verdicts(state),
        warnings=list(_warnings(state)),
    )


async def undecided(reader: Reader, rights: Rights, mine: bool) -> list[DictRow]:
    """Lists the studies that wait only for a verdict. No request is opened for one."""
    sql = """SELECT task, number, key FROM views.studies JOIN views.tasks ON tasks.id = task
             WHERE decider IS NOT NULL AND awaited IS NULL AND lane <> 'abandoned'
             AND project = ANY(%s) AND (NOT %s OR decider = %s) AND NOT EXISTS (
                 SELECT FROM views.runs
                 WHERE runs.task = tasks.id AND parent = '' AND ended_at IS NULL
             ) ORDER BY position, number LIMIT 20"""
    return await reader.rows(sql, list(rights.roles), mine, rights.name)


async def gathering(reader: Reader) -> dict[str, int]:
    """Returns the unfrozen studies, each with a number that grows when a candidate changes."""
    sql = """SELECT studies.id, sum(version) AS version FROM views.studies
             JOIN views.streams ON kind = 'run' AND streams.id = ANY(awaited)
             WHERE awaited IS NOT NULL GROUP BY studies.id"""
    return {row["id"]: int(row["version"]) for row in await reader.rows(sql)}


async def _live(reader: Reader, task: str) -> set[str]:
    sql = "SELECT id FROM views.runs WHERE task = %s AND ended_at IS NULL"
    return set(await reader.ids(sql, task))


async def _as_it_is(reader: Reader, id: str) -> Exhibit:
    run = await reader.state(RUN, id)
    return exhibits.exhibit(run, await reader.flow(run.launch.flow))


async def _reading(reader: Reader, run: Run | None) -> Reading:
    found = probes.reading(run)
    if run and found.state == "scored":
        said = await reader.json(run.result)
        found = found.but(score=float(said["score"]), words=said["reasons"])
    return found.but(words=shorten(found.words, WORDS_MAX))


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest}s" if minutes else f"{seconds:.1f}s"


def _summary(study: Study, live: set[str]) -> StudySummary:
    verdicts = _verdicts(study)
    state: State = "decided" if verdicts else "ready" if study.frozen else "gathering"
    return StudySummary(
        number=study.opened.number,
        task_id=study.opened.task,
        state="assessing" if live.intersection(study.assessors) else state,
        runs=list(study.opened.candidates.values()),
        verdict=verdicts[-1] if verdicts else None,
        opened_by=study.opened.by.shown,
        created_at=study.opened.at,
    )


def _verdicts(study: Study) -> list[VerdictView]:
    return [
        VerdictView(
            **dict(each) | {"by": each.by.shown},
            number=number,
            words=each.words,
            superseded=number < len(study.verdicts),
        )
        for number, each in enumerate(study.verdicts, 1)
    ]


def _warnings(study: Study) -> Iterator[str]:
    if len({each.origin.base.commit for each in study.frozen.values() if each.origin}) > 1:
        yield "The candidates have different bases, so each diff is against its own."
    if len({(each.title, each.prompt) for each in study.frozen.values()}) > 1:
        yield "The candidates were given different prompts. Judges are told the newest Run's."
    if study.verdict_is_older:
        yield "The verdict was recorded before the latest retry, so it predates some results."
    for label, each in study.frozen.items():
        if not each.at_rest:
            yield f"{label} was frozen before it had finished."
        if each.giveaways and any(probe.runner for probe in study.opened.probes):
            yield f"{label} names {', '.join(each.giveaways)} in its changes, which judges can see."
