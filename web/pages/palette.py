"""The tasks that the command palette offers for some words."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import HTMLResponse

from queries import board
from web.call import Viewer
from web.rendering.templates import render

router = APIRouter()


@router.get("/palette")
async def palette(call: Viewer, q: Annotated[str, Query(max_length=200)] = "") -> HTMLResponse:
    found = await board.search(await call.reader(), call.rights, q.replace("\0", ""))
    return render("parts/found.html", tasks=call.mask.within(found))
