"""Routes for a project's secrets."""

import asyncio
from collections.abc import Mapping

import psycopg
from fastapi import APIRouter, Response
from starlette.responses import JSONResponse

from commands import connection, project
from queries import audit
from schemas import held
from schemas.api.connection import NewSecret, Warned
from web.call import Admin, Call

router = APIRouter(tags=["connections"])
SEARCH_SECONDS = 20
NOT_SEARCHED = (
    "It is stored, but Signoff could not search all earlier records for the value. "
    "An export or a backup names any secret that it holds."
)


@router.post("/projects/{id}/secrets", status_code=204, responses={200: {"model": Warned}})
async def store_secret(call: Admin, id: str, new: NewSecret) -> Response:
    """Stores a secret.

    The reply is 200 with a warning if the history already holds the value.

    The project's `secrets` field lists its secrets, without their values.
    """
    await call.execute(lambda tx: project.store_secret(tx, id, new))
    if warning := await history_warning(call, id, {new.name: new.value or ""}):
        return JSONResponse(Warned(warning=warning).model_dump())
    return Response(status_code=204)


@router.delete("/projects/{id}/secrets/{name}", status_code=204)
async def revoke_secret(call: Admin, id: str, name: str) -> None:
    await call.execute(lambda tx: connection.revoke(tx, id, name))


async def history_warning(call: Call, id: str | None, secrets: Mapping[str, str]) -> str | None:
    """Returns a warning if earlier records hold any of these newly stored secrets.

    It searches the project `id`, or everything if `id` is `None`. The secrets are already stored,
    so a search that fails does not fail the call.
    """
    values = {name: value.strip() for name, value in secrets.items()}
    if not (finder := held.Finder(values)):
        return None
    reader, position = await call.reader(), call.services.ledger.committed.value
    opened = audit.snapshot(reader, position, "project" if id else None, [id or ""], finder)
    try:
        async with asyncio.timeout(SEARCH_SECONDS), opened as snapshot:
            await snapshot.search(artifacts=True, transcripts=True)
    except (TimeoutError, psycopg.OperationalError):
        if not finder.held:
            return NOT_SEARCHED
    return held.warning("The history already", held.names_of(finder.held))
