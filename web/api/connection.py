from fastapi import APIRouter

from commands import connection, project
from domain.connection import Connection
from schemas.api.connection import NewSecret
from web.call import ApiCall

router = APIRouter(tags=["connections"])


@router.post("/projects/{id}/secrets", status_code=204)
async def store_secret(call: ApiCall, id: str, new: NewSecret) -> None:
    """The project's `secrets` list them, without their values."""
    id = await call.resolve("project", id)
    stored = Connection(**new.model_dump(exclude={"value"}), by=call.credential.actor)
    await call.execute(lambda tx: project.store_secret(tx, id, stored, new.value))


@router.delete("/projects/{id}/secrets/{name}", status_code=204)
async def revoke_secret(call: ApiCall, id: str, name: str) -> None:
    id = await call.resolve("project", id)
    await call.execute(lambda tx: connection.revoke(tx, id, name))
