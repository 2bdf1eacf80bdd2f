"""The page of notification channels."""

from fastapi import APIRouter
from starlette.responses import HTMLResponse

from queries import notification, people
from web.call import Viewer
from web.rendering.templates import page

router = APIRouter()


@router.get("/notifications")
async def notifications(call: Viewer) -> HTMLResponse:
    reader = await call.reader()
    channels = await notification.channels(reader, call.rights)
    names = [each.name for each in (await people.accounts(reader)).values() if not each.disabled]
    return await page(call, "notifications.html", channels=channels, names=names)
