"""Starts and stops the processes of an installation. Those that already run are left running."""

import asyncio
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import nats as nats_client
import psycopg

from domain.refusals import Refusal, Unavailable
from runtime.embedded import nats, postgres
from runtime.embedded.leftovers import end_leftovers
from runtime.embedded.managed_process import ManagedProcess, free_port, is_free
from runtime.embedded.programs import BUBBLEWRAP, Programs, Say
from signoff import api, upgrading
from signoff.client import Client, Reply
from signoff.home import Addresses, Home
from signoff.processes import NAMES, Processes, module_command
from signoff.settings import EMBEDDED, Settings, database_url, nats_options, nats_url, remember_site
from signoff.site import port_in_use

USUAL_PORT = 8470


class Stack:
    def __init__(self, home: Home, say: Say) -> None:
        self._home, self._say = home, say
        self._programs = Programs(home.programs, say)
        self._host_temp = home.path / "host/temp"
        self.processes = Processes(home)
        self.managed = self.processes.managed

    def status(self) -> dict[str, Any]:
        addresses = self._home.addresses()
        processes = {name: process.pid for name, process in self.managed.items()}
        return {
            "url": addresses.url if addresses.port else None,
            "public_url": self._home.served().public_url,
            "processes": processes,
            "supervisor": self.processes.supervisor.pid,
            "home": str(self._home.path),
        }

    def require_running(self) -> None:
        """Refuses unless all is up. `signoff server` and `signoff host` need no other process."""
        is_busy = self.processes.is_busy()
        if not self.processes.standalone() and (missing := self.processes.missing()):
            advice = "Run `signoff up`."
            if (supervisor := self.processes.supervisor).pid:
                advice = f"The supervisor is restarting it. See {supervisor.log_file}."
            raise Unavailable("not_running", f"Not running: {', '.join(missing)}. {advice}")
        if is_busy:
            raise Unavailable("not_running", "A part is starting or stopping. Try again shortly.")
        if (server := self.managed["server"]).pid and not self._health():
            advice = f"The server is not ready, or cannot reach PostgreSQL. See {server.log_file}."
            raise Unavailable("not_running", advice)

    def up(self, port: int | None = None, *, restart_server: bool = False) -> None:
        """Starts what is missing. If nothing ran before, a failure leaves nothing running."""
        settings = Settings.load(self._home)
        settings.require_own_address()
        if not shutil.which("git"):
            raise Unavailable("program_missing", "git is not installed. Install it, and try again.")
        for name in self.processes.standalone():
            advice = f"`signoff {name}` runs in this home. Restart it the way that it was started."
            raise Refusal("already_running", advice)
        self._home.require_whole()
        self._home.create()
        with self.processes.lock():
            was_down = not any(p.pid for p in (*self.managed.values(), self.processes.supervisor))
            before = self._home.addresses()
            addresses = self._choose_addresses(settings, port or settings.port)
            upgrading.refuse_newer_database(database_url(addresses))
            moved = (database_url(before), before.port) != (database_url(addresses), addresses.port)
            if restart_server or moved or self._home.served() != settings.served:
                self.managed["server"].stop()
            if nats_url(before) != nats_url(addresses):
                self._stop("host", "server")
            self._home.remember(addresses)
            try:
                self._start_supervisor()
                self._start(addresses)
                if kept := remember_site(self._home):
                    self._say(f"Saved {', '.join(kept)} in {self._home.path}/settings.env.")
                if changed := settings.changed_since_host_start(self._home):
                    advice = "To apply the change, run `signoff down` and `signoff up`."
                    self._say(f"The host still has the earlier {', '.join(changed)}. {advice}")
            except BaseException:
                if was_down:
                    self._stop_everything()
                raise

    def down(self) -> None:
        if (self._home.path / "run").exists():
            with self.processes.lock():
                self._stop_everything()
                end_leftovers(self._host_temp)

    @contextmanager
    def database(self) -> Iterator[str]:
        """Yields the database's URL. An embedded one that is down runs just for this block."""
        with ExitStack() as meanwhile:
            meanwhile.enter_context(self.processes.lock())
            if not (at := self._home.addresses()).port:
                settings = Settings.load(self._home)
                self._home.remember(at := self._choose_addresses(settings, settings.port))
            if "postgres" in self.processes.missing():
                meanwhile.callback(self._stop, "postgres")
                self._start_postgres(at)
                self.managed["postgres"].await_ready(lambda: not _database_fault(database_url(at)))
            else:
                meanwhile.close()
            yield database_url(at)

    @contextmanager
    def standalone(self, name: str) -> Iterator[None]:
        """Prepares the home for a server or a host that runs in this process, unsupervised."""
        self._home.require_whole()
        if self.processes.supervisor.pid:
            advice = "`signoff up` keeps this home running. Run `signoff down` first."
            raise Refusal("already_running", advice)
        self._home.create()
        with self.managed[name].held():
            if name == "host":
                end_leftovers(self._host_temp)
                self._fetch_sandbox()
            else:
                self._home.remember(self._cluster_addresses(Settings.load(self._home)))
            yield

    def _cluster_addresses(self, settings: Settings) -> Addresses:
        settings.require_own_address()
        if not self._home.read_key("secrets"):
            advice = "Copy `keys/` from the first server. On that one, run `signoff nats-config`."
            raise Refusal("keys_missing", f"All servers must have the same keys. {advice}")
        at = self._choose_addresses(settings, settings.port)
        if not (at.outside_database and at.outside_nats):
            advice = "Set SIGNOFF_DATABASE_URL and SIGNOFF_NATS_URL, or use `signoff up`."
            raise Refusal("setting_invalid", f"`signoff server` starts no services. {advice}")
        return at

    def repair(self) -> None:
        """Starts the processes that are missing, unless `signoff down` came first."""
        with self.processes.lock():
            if self.processes.wanted.exists() and self.processes.missing():
                self._start(self._home.addresses())

    def revive_supervisor(self) -> None:
        if not self.processes.supervisor.pid:
            with self.processes.lock():
                if self.processes.wanted.exists() and not self.processes.supervisor.pid:
                    self._start_own(self.processes.supervisor)

    def _stop_everything(self) -> None:
        self.processes.wanted.unlink(missing_ok=True)
        self.processes.supervisor.stop()
        self._stop(*NAMES)

    def _stop(self, *names: str) -> None:
        """Stops these processes, the host first, so that the server hears it park its agents."""
        for name in ("host", "server", "nats", "postgres"):
            if name in names:
                self.managed[name].stop(signal.SIGINT if name == "postgres" else signal.SIGTERM)

    def _choose_addresses(self, settings: Settings, port: int | None) -> Addresses:
        chosen = self._home.addresses()
        if url := settings.database_url:
            chosen.outside_database = None if url == EMBEDDED else url
        if url := settings.nats_url:
            chosen.outside_nats = None if url == EMBEDDED else url
        if chosen.outside_database and (fault := _database_fault(chosen.outside_database)):
            advice = f"SIGNOFF_DATABASE_URL does not work: {fault}"
            raise Unavailable("database_unavailable", advice)
        if chosen.outside_nats and (fault := _nats_fault(nats_options(self._home, chosen))):
            raise Unavailable("nats_unavailable", f"SIGNOFF_NATS_URL does not work: {fault}")
        wanted = port or chosen.port or (USUAL_PORT if is_free(USUAL_PORT) else free_port())
        if not (self._is_running("server") and wanted == chosen.port) and not is_free(wanted):
            raise port_in_use(wanted)
        chosen.port = wanted
        chosen.postgres_port = self._service_port("postgres", chosen.postgres_port)
        chosen.nats_port = self._service_port("nats", chosen.nats_port)
        return chosen

    def _service_port(self, name: str, port: int) -> int:
        return port if self._is_running(name) or (port and is_free(port)) else free_port()

    def _is_running(self, name: str) -> bool:
        """Returns whether a process runs. If it was killed, waits until it has freed its port."""
        if self.managed[name].pid:
            return True
        self.managed[name].await_exit()
        return False

    def _start(self, at: Addresses) -> None:
        missing, managed, home = self.processes.missing(), self.managed, self._home.path
        if "nats" in missing:
            nats.start(
                managed["nats"], home / "nats", at.nats_port, at.nats_password, self._programs
            )
        if "postgres" in missing:
            self._start_postgres(at)
        ready: list[ManagedProcess] = []

        def await_ready(name: str, is_ready: Callable[[], object]) -> None:
            managed[name].await_ready(is_ready, needs=ready)
            ready.append(managed[name])

        if not at.outside_database:
            await_ready("postgres", lambda: not _database_fault(database_url(at)))
        if not at.outside_nats:
            await_ready("nats", lambda: not _nats_fault(nats_options(self._home, at)))
        if "postgres" in missing:
            upgrading.refuse_newer_database(database_url(at))
        upgrading.stop_outdated(managed, self._say)
        missing = self.processes.missing()
        earlier_host = self._reporting_host() if "host" in missing else None
        if "server" in missing:
            self._start_own(managed["server"])
        await_ready("server", self._health)
        if (health := self._health()) and health.installation != at.ledger:
            managed["host"].stop()
            at.ledger = health.installation
            self._home.remember(at)
        if not managed["host"].pid:
            end_leftovers(self._host_temp)
            self._fetch_sandbox()
            self._start_own(managed["host"])
        await_ready("host", lambda: self._reporting_host() not in (None, earlier_host))

    def _start_supervisor(self) -> None:
        """Starts the supervisor, or replaces it if the server or the host is about to start.

        The supervisor passes its environment to what it restarts. If it stayed, a crash would
        bring older settings back.
        """
        supervisor = self.processes.supervisor
        starts_any = {"server", "host"}.intersection(self.processes.missing())
        if starts_any or supervisor.release != upgrading.release():
            supervisor.stop()
        self.processes.wanted.touch()
        if not supervisor.pid:
            self._start_own(supervisor)

    def _start_postgres(self, at: Addresses) -> None:
        process, folder = self.managed["postgres"], self._home.path / "postgres"
        postgres.start(process, folder, at.postgres_port, at.postgres_password, self._programs)

    def _start_own(self, process: ManagedProcess) -> None:
        hidden = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "SIGNOFF_TOKEN")
        env = {key: value for key, value in os.environ.items() if key not in hidden}
        env |= {"SIGNOFF_HOME": str(self._home.path), "SIGNOFF_PROGRAMS": str(self._home.programs)}
        process.start(module_command(process.name), upgrading.release(), env=env)

    def _fetch_sandbox(self) -> None:
        try:
            if sys.platform == "linux":
                self._programs.require(BUBBLEWRAP)
        except Refusal as refusal:  # Runners that were added with --no-sandbox can still work.
            self._say(refusal.advice)

    def _reporting_host(self) -> str | None:
        """Returns the random id of the host process that the server hears from, if any."""
        return health.host if (health := self._health()) else None

    def _health(self) -> Reply[api.Health] | None:
        with suppress(Refusal), Client.local(self._home, seconds=5) as client:
            return client.get("/health", api.Health)
        return None


def _database_fault(url: str) -> str | None:
    try:
        psycopg.connect(url, connect_timeout=5).close()
    except psycopg.OperationalError as error:
        return str(error).partition("\n")[0]
    except psycopg.Error:
        return "it is not a valid URL"
    return None


def _nats_fault(options: dict[str, Any]) -> str | None:
    async def ignore(error: Exception) -> None:
        faults.append(error)

    async def attempt() -> None:
        client = await nats_client.connect(
            **options,
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            error_cb=ignore,
        )
        try:
            await client.jetstream().account_info()
        finally:
            await client.close()

    faults: list[Exception] = []
    try:
        asyncio.run(attempt())
    except Exception as error:
        return f"{(faults or [error])[-1]}. It must be reachable, and have JetStream enabled."
    return None
