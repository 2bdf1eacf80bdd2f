from functools import partial
from secrets import token_urlsafe

from fastapi import APIRouter

from commands import account
from commands import people as commands
from commands.ledger.transaction import Transaction
from queries import people as queries
from schemas.api.account import LinkView
from schemas.api.base import Page
from schemas.api.people import Me, NewMember, NewPerson, PersonChanges, PersonView
from web.call import Admin, Anybody, WholeAdmin

router = APIRouter(tags=["people"])


@router.get("/me")
async def get_me(call: Anybody) -> Me:
    return await call.read(partial(queries.me, rights=call.rights))


@router.get("/people")
async def list_people(call: Admin) -> Page[PersonView]:
    items = await queries.people(await call.reader(), call.rights)
    return Page(items=items, catching_up=call.catching_up)


@router.post("/people", status_code=201)
async def invite(call: WholeAdmin, new: NewPerson) -> LinkView:
    """Opens the account, and gives the link with which its person first signs in."""
    roles = {await call.visible("project", name): role for name, role in new.roles.items()}
    secret = token_urlsafe(32)

    def add(tx: Transaction) -> None:
        account.issue(tx, commands.add_person(tx, new, roles), "link", secret)

    await call.execute(add)
    return LinkView(url=f"{call.services.url}/signin?code={secret}")


@router.patch("/people/{name}", status_code=204)
async def change_person(call: WholeAdmin, name: str, changes: PersonChanges) -> None:
    await call.execute(lambda tx: commands.change_person(tx, name, changes))


@router.post("/projects/{id}/members", status_code=204)
async def set_role(call: Admin, id: str, new: NewMember) -> None:
    """The project's `members` list them."""
    await call.execute(lambda tx: commands.set_role(tx, id, new.name, new.role))


@router.delete("/projects/{id}/members/{name}", status_code=204)
async def remove_member(call: Admin, id: str, name: str) -> None:
    await call.execute(lambda tx: commands.set_role(tx, id, name, None))
