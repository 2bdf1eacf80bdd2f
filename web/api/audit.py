"""Routes for exports, signed statements and rebuilding the read models."""

import asyncio
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import quote

import psycopg
import structlog
from fastapi import APIRouter, Path, Query
from starlette.responses import StreamingResponse
from starlette.types import Send

from domain.access import Rights
from domain.project import PROJECT
from domain.refusals import Forbidden, NotFound, Refusal, Unavailable
from domain.run.evolve import RUN
from domain.task.state import TASK
from queries import audit
from queries.reader import Reader
from schemas.api.audit import ExportOptions, KeyView, Rebuilding
from schemas.api.base import Page
from schemas.audit.export import Manifest, Sealer
from schemas.audit.signing import Dsse
from schemas.held import Finder, names_of
from web.call import Admin, Anybody, Call, Viewer

router = APIRouter(tags=["audit"])
Options = Annotated[ExportOptions, Query()]
EXPORTS_AT_ONCE = asyncio.Semaphore(4)
log = structlog.get_logger()


class Download(StreamingResponse):
    """A download that breaks off on an error, so that no client takes a part for the whole."""

    async def stream_response(self, send: Send) -> None:
        try:
            await super().stream_response(send)
        except (Refusal, psycopg.OperationalError) as cause:
            log.warning("export broken off", cause=repr(cause))


@router.get("/audit/key")
async def get_key(call: Anybody) -> KeyView:
    return KeyView(fingerprint=call.services.signer.fingerprint)


@router.get("/audit/export", response_class=StreamingResponse)
async def export_all(call: Viewer, options: Options) -> StreamingResponse:
    """Exports the whole installation for an admin, and all their projects for anybody else."""
    return await download(call, options)


@router.get("/projects/{id}/export", response_class=StreamingResponse)
@router.get("/tasks/{id}/export", response_class=StreamingResponse)
@router.get("/runs/{id}/export", response_class=StreamingResponse)
async def export_one(call: Viewer, id: str, options: Options) -> StreamingResponse:
    return await download(call, options)


@router.get("/runs/{id}/statement")
async def get_statement(call: Viewer, id: str) -> Dsse:
    """Returns the signed statement of the Run's latest promotion."""
    for statement in await audit.statements(await _caught_up_reader(call), call.rights, "run", id):
        return Dsse.of(statement, call.services.signer)
    raise NotFound("statement_not_found", "The Run has not been promoted.")


@router.get("/audit/statements/{tree}")
async def list_statements(
    call: Viewer, tree: Annotated[str, Path(pattern=r"^[0-9a-f]{40}$")]
) -> Page[Dsse]:
    """Returns the signed statements of the promotions that published or landed this git tree."""
    found = await audit.statements(await _caught_up_reader(call), call.rights, "tree", tree)
    return Page(items=[Dsse.of(each, call.services.signer) for each in found])


@router.post("/projections/rebuild", status_code=202)
async def rebuild(call: Admin) -> Rebuilding:
    """Starts a rebuild of the read models.

    Pages use the old ones until the new ones are complete.
    """
    return await call.services.rebuild(True)


@router.get("/projections/rebuild")
async def get_rebuilding(call: Admin) -> Rebuilding:
    return await call.services.rebuild(False)


async def download(call: Call, options: ExportOptions) -> StreamingResponse:
    if EXPORTS_AT_ONCE.locked():
        raise Unavailable("too_many_exports", "Four exports are under way. Try again shortly.")
    position = call.services.ledger.committed.value
    scope = name = "installation" if call.rights.is_admin else "projects"
    is_everything = call.rights.is_admin and not call.subject
    reader = call.services.reader if is_everything else await _caught_up_reader(call)
    if call.subject:
        scope, name = "/".join(call.subject), await _name(reader, *call.subject)
    manifest = Manifest(
        installation=call.services.ledger.id,
        scope=scope,
        name=name,
        position=position,
        by=call.actor,
        at=datetime.now(UTC),
        artifacts=options.artifacts,
        transcripts=options.transcripts,
    )
    file = quote(f"signoff-{name}-{manifest.at:%Y-%m-%d}.jsonl".replace(" ", "-"), safe="")
    return Download(
        _signed_blocks(call, manifest),
        media_type="application/jsonl",
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{file}"},
    )


async def secrets_in_export(call: Call, options: ExportOptions) -> list[str]:
    """Returns the names of the secrets that an export's manifest would list."""
    if not call.secrets:
        return []
    reader, position = await call.reader(), call.services.ledger.committed.value
    opened = audit.snapshot(reader, position, *_streams(call), finder := Finder(call.secrets))
    async with EXPORTS_AT_ONCE, opened as snapshot:
        await snapshot.search(artifacts=options.artifacts, transcripts=False)
    return names_of(finder.held)


def _streams(call: Call) -> tuple[str | None, list[str]]:
    """Returns the kind and the ids of the streams to export.

    No kind means the whole installation.
    """
    if call.subject:
        return call.subject[0], [call.subject[1]]
    return None if call.rights.is_admin else "project", list(call.rights.roles)


async def _signed_blocks(call: Call, manifest: Manifest) -> AsyncIterator[bytes]:
    sealer, began, finder = Sealer(call.services.signer), call.rights, Finder(call.secrets)
    opened = audit.snapshot(call.services.reader, manifest.position, *_streams(call), finder)
    async with EXPORTS_AT_ONCE, opened as snapshot:
        async for line in snapshot.lines(manifest, call.mask):
            for block in sealer.add(line):
                await _require_same_rights(call, began)
                yield block
    yield sealer.finish(manifest.but(secrets=finder.held))


async def _require_same_rights(call: Call, began: Rights) -> None:
    await call.check()
    if began.is_admin > call.rights.is_admin or began.roles.keys() - call.rights.roles:
        raise Forbidden("role_needed", "The caller lost a role during the export.")


async def _caught_up_reader(call: Call) -> Reader:
    """Returns a reader that has caught up, since a signed export or statement must be complete."""
    reader = await call.reader()
    if call.catching_up:
        advice = "The read models are behind the ledger. Try again shortly."
        raise Unavailable("catching_up", advice)
    return reader


async def _name(reader: Reader, kind: str, id: str) -> str:
    """Returns the display name of what is exported, or its id if the stream is quarantined."""
    for project in (await reader.states(PROJECT, [id])).values():
        return project.name
    for task in (await reader.states(TASK, [id])).values():
        return task.key
    for run in (await reader.states(RUN, [id])).values():
        return f"{run.launch.key} run {run.launch.number}"
    return f"{kind} {id}"
