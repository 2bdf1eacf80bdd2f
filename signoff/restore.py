"""Fills an empty home from a backup. It starts nothing, since the original may still be running."""

import asyncio
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

import orjson

from commands import restore as commands
from commands.connection import retire
from commands.ledger.store import Store
from commands.ledger.writer import Ledger
from commands.run.jobs.restoring import cut_loose
from domain.refusals import Refusal
from domain.values import Value
from runtime.backup import database, work
from runtime.backup.archive import Archive, Manifest, reading
from runtime.backup.unmasking import secrets_behind
from runtime.embedded.programs import Say
from runtime.host.context import HostContext
from schemas.held import recover
from schemas.mask import unused_name
from signoff.backup import KEYS, PRIVATE_FOLDERS, SECRETS
from signoff.home import Home
from signoff.server import Keys, limits_of
from signoff.settings import Settings
from signoff.stack import Stack

ALLOWED_IN_EMPTY_HOME = {"settings.env", "lost+found"}


class Restored(Value):
    home: str
    backed_up_at: datetime
    position: int
    keys: bool
    cut_off: list[str]
    """The Runs that were under way when the backup was taken."""
    missing: list[commands.Missing]
    may_hold_secrets: bool
    """Set for a backup of release 0.1.0, which kept any secret that an agent wrote into a file."""


def restore(home: Home, path: Path, say: Say) -> Restored:
    stack = Stack(home, say)
    with reading(path) as archive, _claimed(home), stack.database() as url, database.claimed(url):
        database.load(url, archive)
        context = HostContext.under(home.path, None)
        work.load_repositories(archive, context)
        key_files = (f"keys/{key}" for key in KEYS)
        for name in archive.under(work.REWRITTEN, *PRIVATE_FOLDERS, *key_files):
            archive.extract(name, home.path / name)
        with closing(Store(url, Keys.of(home).secrets)) as store:
            ledger = Ledger(store, limits_of(Settings.load(home)))
            return asyncio.run(_record_restore(home, ledger, url, archive))


async def _record_restore(home: Home, ledger: Ledger, url: str, archive: Archive) -> Restored:
    """Records the restore in the ledger, and cuts off running work. Skips quarantined streams."""
    manifest, live, cut_off = archive.manifest, [], []
    with database.connected(url) as connection:
        runs = {id: first["project"] for id, first in database.streams(connection, "run")}
        tasks = [id for id, _ in database.streams(connection, "task")]
        held = _held_secrets(connection, manifest, HostContext.under(home.path, None), runs)
    with archive.open(SECRETS) as file:
        begin = partial(commands.begin, restored=manifest.source, secrets=orjson.loads(file.read()))
    had_jobs = await ledger.execute(begin)
    for project, values in held.items():
        await ledger.execute(partial(retire, owner=project, values=values, why="restored"))
    missing = await ledger.execute(partial(commands.drop_missing, left_out=manifest.left_out))
    for id in tasks:
        with _unless_quarantined():
            await ledger.execute(partial(commands.skip_missed_launch, task_id=id))
    for id in runs:
        with _unless_quarantined():
            found = manifest.unfinished.get(id)
            cut_off += [id] * await ledger.execute(partial(cut_loose, run_id=id, found=found))
            live += [id] if await ledger.execute(partial(commands.is_live, run_id=id)) else []
    await ledger.execute(partial(commands.finish, had_jobs=had_jobs, live=live))
    return Restored(
        home=str(home.path),
        backed_up_at=manifest.source.backed_up_at,
        position=manifest.source.position,
        keys=manifest.source.with_keys,
        cut_off=cut_off,
        missing=missing,
        may_hold_secrets=manifest.format == 1 and not manifest.source.with_keys,
    )


def _held_secrets(
    connection: database.Connection,
    manifest: Manifest,
    context: HostContext,
    runs: Mapping[str, str],
) -> dict[str, dict[str, str]]:
    """Returns, by project, the secrets that the backup still holds. They must stay masked."""
    found = {
        project: recover(held, database.contents(connection))
        for project, held in manifest.held.items()
    }
    for run, diff in database.recorded_diffs(connection) if manifest.format == 1 else ():
        store, known = context.store(runs[run], run), found.setdefault(runs[run], {})
        repository = store if store.path.exists() else store.mirror
        for name, value in secrets_behind(diff, repository.path):
            if value not in known.values():
                known[unused_name(name, known)] = value
    return found


@contextmanager
def _unless_quarantined() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.code != "quarantined":
            raise


@contextmanager
def _claimed(home: Home) -> Iterator[None]:
    """Claims an empty home for a restore, and empties it again if the restore fails.

    If the process is killed, the marker file stays, and `signoff up` refuses the home.
    """
    existed = home.path.exists()
    if held := sorted({each.name for each in home.path.glob("*")} - ALLOWED_IN_EMPTY_HOME):
        advice = f"{home.path} already holds {held[0]}. Set SIGNOFF_HOME to an empty folder."
        raise Refusal("home_not_empty", advice)
    home.create()
    home.restoring.touch(exist_ok=False)
    try:
        yield
        os.sync()
    except BaseException:
        for each in home.path.iterdir():
            if each.name not in ALLOWED_IN_EMPTY_HOME and each.is_dir():
                shutil.rmtree(each)
        home.restoring.unlink()
        with suppress(OSError):
            if not existed:
                home.path.rmdir()
        raise
    home.restoring.unlink()
