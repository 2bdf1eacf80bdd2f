from fastapi import APIRouter

from commands import connection, project
from domain.connection import Connection
from schemas.api.connection import NewSecret
from web.call import Admin

router = APIRouter(tags=["connections"])


@router.post("/projects/{id}/secrets", status_code=204)
async def store_secret(call: Admin, id: str, new: NewSecret) -> None:
    """The project's `secrets` list them, without their values."""
    stored = Connection(**new.model_dump(exclude={"value"}), by=call.actor)
    await call.execute(lambda tx: project.store_secret(tx, id, stored, new.value))


@router.delete("/projects/{id}/secrets/{name}", status_code=204)
async def revoke_secret(call: Admin, id: str, name: str) -> None:
    await call.execute(lambda tx: connection.revoke(tx, id, name))
