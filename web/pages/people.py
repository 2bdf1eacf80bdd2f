"""The pages of the caller's account, of all people, and of a project's members."""

from fastapi import APIRouter
from starlette.responses import HTMLResponse

from queries import account, people, project
from web.call import Unrestricted, UnrestrictedAdmin, Viewer
from web.rendering.templates import page

router = APIRouter()


@router.get("/account")
async def own_account(call: Unrestricted) -> HTMLResponse:
    reader = await call.reader()
    me, tokens = await people.me(reader, call.rights), await account.tokens(reader, call.actor.id)
    return await page(call, "account.html", me=me, tokens=tokens)


@router.get("/people")
async def everybody(call: UnrestrictedAdmin) -> HTMLResponse:
    reader = await call.reader()
    found = await people.people(reader, call.rights)
    tokens = {id: account.tokens_of(each) for id, each in (await people.accounts(reader)).items()}
    return await page(call, "people.html", people=found, tokens=tokens)


@router.get("/projects/{id}/members")
async def members(call: Viewer, id: str) -> HTMLResponse:
    found = await project.project(await call.reader(), id)
    return await page(call, "members.html", project=found)
