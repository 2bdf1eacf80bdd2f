"""The page of hosts."""

from fastapi import APIRouter
from starlette.responses import HTMLResponse

from queries import fleet, project
from web.call import Admin
from web.rendering.templates import page

router = APIRouter()


@router.get("/hosts")
async def hosts(call: Admin) -> HTMLResponse:
    reader = await call.reader()
    found, runners = await fleet.hosts(reader, call.host.present), await project.runners(reader)
    can_join, presets = bool(call.services.enrol), call.services.presets
    return await page(
        call, "hosts.html", hosts=found, runners=runners, can_join=can_join, presets=presets
    )
