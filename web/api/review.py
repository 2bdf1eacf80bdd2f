from fastapi import APIRouter

from queries import review as queries
from schemas.host.diff import Changes
from web.api.cursors import Offset
from web.api.run import get_run
from web.call import ApiCall

router = APIRouter(tags=["review"])


@router.get("/runs/{id}/diff")
async def get_diff(call: ApiCall, id: str, offset: Offset = 0, path: str | None = None) -> Changes:
    return await queries.changes(call.host, await get_run(call, id), offset, path)
