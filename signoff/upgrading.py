"""What starting must see to when the installed code is not the code that ran last."""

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
    """A digest of the installed files. It is never cached: a supervisor outlives an upgrade."""
    hashed = sha256()
    for path in sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*")):
        if path.is_file() and path.parent.name != "__pycache__":
            hashed.update(path.read_bytes())
    return hashed.hexdigest()


def refuse_newer_database(url: str) -> None:
    """One that does not answer is passed over. The server looks again when it opens it."""
    with (
        suppress(psycopg.OperationalError),
        psycopg.connect(url, connect_timeout=5, row_factory=dict_row) as connection,
    ):
        require_known_format(connection.cursor())


def stop_outdated(parts: Mapping[str, ManagedProcess], say: Say) -> None:
    """So a host and a server of different releases never talk. The host parks its agents."""
    running = [parts[name] for name in ("host", "server") if parts[name].pid]
    installed = release() if running else ""
    for part in running:
        if part.release != installed:
            say(f"The {part.name} is of another release. Restarting it…")
            part.stop()
