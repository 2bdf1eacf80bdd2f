"""Downloads. A link carries no proof, so it cannot point at the API."""

from fastapi import APIRouter
from starlette.responses import JSONResponse, StreamingResponse

from web.api.audit import Options, download, get_statement
from web.call import Viewer

router = APIRouter()


@router.get("/audit/export")
@router.get("/projects/{id}/export")
@router.get("/tasks/{id}/export")
@router.get("/runs/{id}/export")
async def export(call: Viewer, options: Options) -> StreamingResponse:
    return await download(call, options)


@router.get("/runs/{id}/statement")
async def statement(call: Viewer, id: str) -> JSONResponse:
    headers = {"Content-Disposition": f'attachment; filename="{id}.dsse.json"'}
    return JSONResponse((await get_statement(call, id)).model_dump(), headers=headers)
