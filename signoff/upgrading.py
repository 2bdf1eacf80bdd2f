"""Checks that `signoff up` makes, in case the installed code is not the code that ran last."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import psycopg
from psycopg.rows import dict_row

from commands.ledger.migrations import require_known_format
from runtime.embedded.managed_process import ManagedProcess
from runtime.embedded.programs import Say

ROOT = Path(__file__).parent.parent
PACKAGES = ("domain", "schemas", "commands", "projections", "queries", "runtime", "web", "signoff")


def release() -> str:
    """Returns a digest of the installed files, afresh, since a supervisor outlives an upgrade."""
    hashed = sha256()
    for path in sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*")):
        if path.is_file() and path.parent.name != "__pycache__":
            hashed.update(path.read_bytes())
    return hashed.hexdigest()


def refuse_newer_database(url: str) -> None:
    """Refuses a database of a newer release. One that is down is left for the server to check."""
    with (
        suppress(psycopg.OperationalError),
        psycopg.connect(url, connect_timeout=5, row_factory=dict_row) as connection,
    ):
        require_known_format(connection.cursor())


def stop_outdated(managed: Mapping[str, ManagedProcess], say: Say) -> None:
    """Stops a host or a server of another release, so that two releases never talk."""
    running = [managed[name] for name in ("host", "server") if managed[name].pid]
    installed = release() if running else ""
    for process in running:
        if process.release != installed:
            say(f"The {process.name} is of another release. Restarting it…")
            process.stop()
