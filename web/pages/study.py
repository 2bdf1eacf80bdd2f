"""The page of a study."""

from fastapi import APIRouter
from starlette.responses import HTMLResponse

from domain.run.evolve import RUN
from domain.study.state import study_id
from queries import project, run, task
from queries import study as studies
from schemas.host.diff import Diff
from web.call import Viewer
from web.rendering.diff_page import ShownDiffKey, load_diff_page
from web.rendering.plot import plots
from web.rendering.templates import page

router = APIRouter()


@router.get("/tasks/{id}/studies/{study}")
async def show_study(call: Viewer, id: str, study: int, kept: ShownDiffKey) -> HTMLResponse:
    """Shows a study. Frozen diffs never change, so a tab that has them is not sent them again."""
    reader = await call.reader()
    found = await studies.study(reader, key := study_id(id, study))
    of_task = await task.task(reader, call.rights, id)
    diff_pages = {}
    for each in found.candidates if found.state != "gathering" and kept != key else ():
        if origin := each.exhibit.origin:
            base, tree = origin.base.commit, origin.snapshot.tree
            host = (await reader.state(RUN, origin.run)).jobs.host
            query = Diff(project=of_task.project_id, run=origin.run, base=base, tree=tree)
            diff_pages[each.label] = await load_diff_page(call, host, query, "")
    return await page(
        call,
        "study.html",
        study=found,
        task=of_task,
        project=await project.project(reader, of_task.project_id),
        runs=await run.summaries(reader, found.runs),
        plots=plots(found),
        diff_pages=diff_pages,
        key="trouble" if any(each.trouble for each in diff_pages.values()) else key,
    )
