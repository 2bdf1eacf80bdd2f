"""The embedded PostgreSQL. It listens on loopback only, and demands a password there too."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path
from typing import Any

from domain.refusals import Unavailable
from runtime.embedded import programs
from runtime.embedded.managed_process import ManagedProcess

USER = "signoff"
SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "shared_buffers": "32MB",
    "max_connections": "40",
    "max_wal_senders": "0",
    "max_logical_replication_workers": "0",
    "jit": "off",
    "log_min_error_statement": "panic",  # A statement's values could be private.
    "log_error_verbosity": "terse",
}


def url(port: int, password: str) -> str:
    """Returns the URL of the embedded database.

    The URL allows only SCRAM, so another process on that port can neither learn the password nor
    pose as the database.
    """
    options = "sslmode=disable&require_auth=scram-sha-256"
    return f"postgresql://{USER}:{password}@127.0.0.1:{port}/postgres?{options}"


def start(
    process: ManagedProcess, folder: Path, port: int, password: str, known: programs.Programs
) -> None:
    data = folder / "data"
    made_by = int((data / "PG_VERSION").read_text()) if data.exists() else None
    program = known.require(programs.postgres(made_by))
    process.await_exit()
    wrapper, options = _unprivileged(folder, program)
    if not made_by:
        _initialise([*wrapper, program.with_name("initdb")], folder, password, options)
    (data / "postmaster.pid").unlink(missing_ok=True)  # Our own lock proves it stale.
    settings = (f"--{name}={value}" for name, value in SETTINGS.items())
    process.start([*wrapper, program, "-D", data, "-p", str(port), *settings], **options)


def _initialise(initdb: list[Any], folder: Path, password: str, options: dict[str, Any]) -> None:
    draft, password_file = folder / "data.new", folder / "password"
    shutil.rmtree(draft, ignore_errors=True)
    password_file.write_text(password)
    password_file.chmod(0o644)  # Its folder is private.
    choices = ("-U", USER, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C")
    command = [*initdb, "-D", draft, f"--pwfile={password_file}", *choices]
    result = subprocess.run(command, cwd="/", capture_output=True, text=True, **options)
    password_file.unlink()
    if result.returncode:
        advice = f"PostgreSQL's data folder cannot be made:\n{result.stderr}"
        raise Unavailable("part_failed", advice)
    draft.rename(folder / "data")


def _unprivileged(folder: Path, program: Path) -> tuple[list[str], dict[str, Any]]:
    """Returns the command prefix and `subprocess` options that run PostgreSQL without root.

    PostgreSQL refuses root, so root runs it as `nobody`. Where `nobody` cannot reach the folder, a
    user namespace gives the process that name, and root's files without root's capabilities.
    """
    folder.mkdir(mode=0o700, exist_ok=True)
    options: dict[str, Any] = {"env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if os.geteuid() != 0:
        return [], options
    nobody = pwd.getpwnam("nobody")
    reachable = all(each.stat().st_mode & 0o001 for each in (*folder.parents, *program.parents))
    owner = (nobody.pw_uid, nobody.pw_gid) if reachable else (0, 0)
    if folder.stat().st_uid != owner[0]:
        for path in (*folder.rglob("*"), folder):
            os.chown(path, *owner, follow_symlinks=False)
    if reachable:
        return [], options | {"user": owner[0], "group": owner[1], "extra_groups": []}
    return ["unshare", f"--map-user={nobody.pw_uid}", f"--map-group={nobody.pw_gid}"], options
