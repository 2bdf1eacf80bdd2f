"""Starts, finds and stops background processes, which outlive the command that started them."""

import fcntl
import os
import random
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from domain.refusals import Refusal, Unavailable

START_SECONDS, STOP_SECONDS = 60, 20
ALONE = "alone"
"""Recorded in place of a release, for a process that somebody else started and keeps running."""


@dataclass(frozen=True)
class ManagedProcess:
    """A background process of an installation, such as the server or PostgreSQL.

    The process holds a lock on its pid file for as long as it lives, so a reused pid is never
    mistaken for it.
    """

    name: str
    pid_file: Path
    log_file: Path

    @property
    def pid(self) -> int | None:
        if not self._is_held():
            return None
        with suppress(psutil.Error, ValueError):
            process = psutil.Process(int(self.pid_file.read_text()))
            return None if process.status() == psutil.STATUS_ZOMBIE else process.pid
        return None

    @property
    def release(self) -> str:
        """The release that the process was last started from, if that was recorded."""
        return self._release_file.read_text() if self._release_file.exists() else ""

    @property
    def log(self) -> str:
        """The process's output since it last started."""
        with suppress(FileNotFoundError):
            return self.log_file.read_text(errors="replace")
        return ""

    @property
    def _release_file(self) -> Path:
        return self.pid_file.with_suffix(".release")

    def await_exit(self) -> None:
        """Waits until the pid file is unlocked. The children of a killed process still hold it."""
        if not _within(STOP_SECONDS, lambda: not self._is_held()):
            advice = (
                f"Processes of the last {self.name} are still running. End them, and try again."
            )
            raise Unavailable("part_lingers", advice)

    def start(self, command: Sequence[str | Path], release: str = "", **options: Any) -> None:
        self.await_exit()
        self._release_file.write_text(release)
        if self.log_file.exists():
            self.log_file.replace(self.log_file.with_suffix(".previous.log"))
        with self.pid_file.open("w") as lock, self.log_file.open("a") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                pass_fds=[lock.fileno()],
                start_new_session=True,
                **options,
            )
            lock.write(str(process.pid))
        threading.Thread(target=process.wait, daemon=True).start()  # Leaves no zombie.

    @contextmanager
    def held(self) -> Iterator[None]:
        """Registers the current process as this managed process, for the length of the block."""
        if pid := self.pid:
            raise Refusal("already_running", f"This home's {self.name} runs as process {pid}.")
        self.await_exit()
        self._release_file.write_text(ALONE)
        with self.pid_file.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            print(os.getpid(), end="", file=lock, flush=True)
            yield

    def await_ready(
        self, is_ready: Callable[[], object], needs: Sequence["ManagedProcess"] = ()
    ) -> None:
        """Waits for `is_ready`, and fails at once if this process or one that it needs dies."""

        def dead() -> ManagedProcess | None:
            return next((process for process in (*needs, self) if not process.pid), None)

        in_time = _within(START_SECONDS, lambda: dead() or is_ready())
        if process := dead() or (None if in_time else self):
            tail = "\n".join(process.log.splitlines()[-8:])
            advice = f"{process.name} did not start. {process.log_file} ends:\n{tail}"
            raise Unavailable("part_failed", advice)

    def stop(self, politely: signal.Signals = signal.SIGTERM) -> None:
        if not (pid := self.pid):
            return
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            process.send_signal(politely)
            process.resume()
            if not _within(STOP_SECONDS, lambda: not self.pid):
                process.kill()
        self.await_exit()

    def _is_held(self) -> bool:
        with suppress(FileNotFoundError), self.pid_file.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False


def is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def free_port() -> int:
    """Returns a free port below the range that outgoing connections use.

    An outgoing connection could otherwise take the port during a restart.
    """
    return next(port for port in random.sample(range(20000, 32000), 500) if _reserve(port))


def _reserve(port: int) -> bool:
    """Reserves a port by leaving a closed connection on it. Returns whether that worked.

    For a minute, no other home's `_reserve` gets the port. A server can still bind it, since
    servers ask for SO_REUSEADDR.
    """
    with suppress(OSError), socket.socket() as listener:
        listener.bind(("127.0.0.1", port))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.listen()
        with socket.create_connection(("127.0.0.1", port)):
            listener.accept()[0].close()
        return True
    return False


def _within(seconds: float, condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
