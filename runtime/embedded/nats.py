"""The embedded NATS. It listens on loopback only, and demands a password there too."""

from pathlib import Path

import orjson

from runtime.embedded import programs
from runtime.embedded.managed_process import ManagedProcess

USER = "signoff"


def url(port: int, password: str) -> str:
    return f"nats://{USER}:{password}@127.0.0.1:{port}"


def start(
    process: ManagedProcess, folder: Path, port: int, password: str, known: programs.Programs
) -> None:
    program = known.require(programs.NATS)
    folder.mkdir(mode=0o700, exist_ok=True)
    settings = {
        "listen": f"127.0.0.1:{port}",
        "authorization": {"user": USER, "password": password},
        "jetstream": {"store_dir": str(folder)},
    }
    (folder / "nats.conf").write_bytes(orjson.dumps(settings, option=orjson.OPT_INDENT_2))
    process.start([program, "-c", folder / "nats.conf"], env={})
