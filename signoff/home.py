"""The folder that holds one installation."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from secrets import token_hex

from platformdirs import user_data_path

from domain.refusals import Refusal
from runtime.atomic_write import whole_file

SOCKET_PATH_BYTES_MAX = 103


@dataclass
class Addresses:
    """Where the processes listen. The home saves this, so a later `signoff up` finds its data."""

    port: int = 0
    postgres_port: int = 0
    nats_port: int = 0
    postgres_password: str = field(default_factory=token_hex, repr=False)
    nats_password: str = field(default_factory=token_hex, repr=False)
    outside_database: str | None = field(default=None, repr=False)
    outside_nats: str | None = field(default=None, repr=False)
    ledger: str = ""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


@dataclass(frozen=True)
class Served:
    """The site's settings, as the server found them when it last started."""

    public_url: str | None = None
    fingerprint: str = ""


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def current(cls) -> "Home":
        return cls(_folder("SIGNOFF_HOME", "signoff"))

    @property
    def programs(self) -> Path:
        """The folder of downloaded programs. It is outside every home, so agents can read it."""
        return _folder("SIGNOFF_PROGRAMS", "signoff-programs")

    @property
    def restoring(self) -> Path:
        """A marker file that exists until a restore has finished."""
        return self.path / "restoring"

    @property
    def socket(self) -> str:
        """The path at which the CLI reaches the server. Unlike a port, nobody else can take it."""
        path = self.path / "run/server.sock"
        if len(os.fsencode(path)) <= SOCKET_PATH_BYTES_MAX or not path.parent.exists():
            return str(path)
        return f"{_short_name(path.parent)}/{path.name}"

    def require_whole(self) -> None:
        if self.restoring.exists():
            advice = "If it was cut off, empty that folder and any outside database, and repeat it."
            raise Refusal("restore_unfinished", f"A restore into {self.path} is not done. {advice}")

    def create(self) -> None:
        self.path.mkdir(mode=0o711 if os.geteuid() == 0 else 0o700, parents=True, exist_ok=True)
        for name in ("host", "keys", "logs", "run"):
            (self.path / name).mkdir(mode=0o700, exist_ok=True)

    def read_key(self, name: str) -> str | None:
        file = self.path / "keys" / name
        return file.read_text() if file.exists() else None

    def key(self, name: str, new: Callable[[], str]) -> str:
        """Returns a key. If the home lacks it, `new` makes it and it is saved."""
        if not (key := self.read_key(name)):
            self.write_key(name, key := new())
        return key

    def write_key(self, name: str, text: str) -> None:
        with whole_file(self.path / "keys" / name) as file:
            file.write(text)

    def addresses(self) -> Addresses:
        return Addresses(**json.loads(self.read_key("addresses.json") or "{}"))

    def remember(self, addresses: Addresses) -> None:
        self.write_key("addresses.json", json.dumps(asdict(addresses), indent=2))

    def served(self) -> Served:
        return Served(**json.loads(self.read_key("served.json") or "{}"))

    def note(self, served: Served) -> None:
        self.write_key("served.json", json.dumps(asdict(served), indent=2))


@cache
def _short_name(folder: Path) -> str:
    """Opens a folder and returns Linux's name for it, which is short enough for a socket's path."""
    return f"/proc/self/fd/{os.open(folder, os.O_RDONLY)}"


def _folder(variable: str, name: str) -> Path:
    """Returns the folder that a variable names, or else the default.

    Root's default is outside /root, which PostgreSQL's unprivileged user cannot enter.
    """
    default = Path("/var/lib", name) if os.geteuid() == 0 else user_data_path(name)
    return Path(os.environ.get(variable) or default).expanduser().resolve()
