"""Routes for a Run's evidence, and for reports from external checks."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from commands.run import actions
from queries import evidence_graph
from schemas.api.base import Page
from schemas.api.evidence import AttemptView, NewReport
from schemas.api.run import RunView
from web.api.run import get_run
from web.call import Member, Viewer
from web.replay import ReplayViewer

router = APIRouter(tags=["evidence"])
EvidenceId = Annotated[int, Path(ge=0, lt=2**63)]


@router.get("/runs/{id}/attempts")
async def list_attempts(call: ReplayViewer, id: str, node: str | None = None) -> Page[AttemptView]:
    """Returns the evidence graph. For one `node`, it also includes the prompts and the results."""
    run = await get_run(call, id)
    return call.page_of(await evidence_graph.attempts(await call.reader(), run.id, node))


@router.get("/runs/{id}/evidence/{evidence_id}", response_class=Response)
async def get_body(call: Viewer, id: str, evidence_id: EvidenceId) -> Response:
    """Returns a piece of evidence as a download. An agent wrote it, so no browser may render it."""
    view, body = await evidence_graph.with_body(await call.reader(), id, evidence_id)
    disposition = f'attachment; filename="{view.name or view.type}"'
    return Response(
        body, media_type="application/octet-stream", headers={"Content-Disposition": disposition}
    )


@router.post("/runs/{id}/reports")
async def report(call: Member, id: str, new: NewReport) -> RunView:
    """Reports the result of an `external_check` gate, for the commit in the Run's `awaits`."""
    await call.execute(lambda tx: actions.report(tx, id, new))
    return await get_run(call, id)
