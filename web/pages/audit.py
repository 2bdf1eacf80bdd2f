"""Downloads for browsers. A link cannot send the session's proof, so it cannot use the API."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import JSONResponse, Response

from schemas.api.audit import ExportOptions
from schemas.held import warning
from web.api.audit import download, get_statement, secrets_in_export
from web.call import Viewer
from web.rendering.templates import render

router = APIRouter()


class Asked(ExportOptions):
    anyway: bool = False


@router.get("/audit/export")
@router.get("/projects/{id}/export")
@router.get("/tasks/{id}/export")
@router.get("/runs/{id}/export")
async def export(call: Viewer, asked: Annotated[Asked, Query()]) -> Response:
    """Downloads an export.

    Few people read a manifest, so a page first warns of any secrets in it.
    """
    options = ExportOptions(artifacts=asked.artifacts, transcripts=asked.transcripts)
    if not asked.anyway and (names := await secrets_in_export(call, options)):
        return render("export.html", options=options, warning=warning("This export", names))
    return await download(call, options)


@router.get("/runs/{id}/statement")
async def statement(call: Viewer, id: str) -> JSONResponse:
    headers = {"Content-Disposition": f'attachment; filename="{id}.dsse.json"'}
    return JSONResponse((await get_statement(call, id)).model_dump(), headers=headers)
