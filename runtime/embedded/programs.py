"""Finds a program: one that is installed, else conda-forge's, else Debian's, unpacked in place."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from domain.refusals import Unavailable

Say = Callable[[str], None]
FETCH_SECONDS = 900


@dataclass(frozen=True)
class Program:
    name: str
    conda: str
    debian: str | None
    majors: range = range(1000)

    def suits(self, path: Path) -> bool:
        try:
            said = subprocess.run([path, "--version"], capture_output=True, timeout=20, check=True)
        except (OSError, subprocess.SubprocessError):
            return False
        version = re.search(rb"(\d+)\.\d+", said.stdout)
        return bool(version) and int(version[1] if version else 0) in self.majors


NATS = Program("nats-server", "nats-server", "nats-server")
BUBBLEWRAP = Program("bwrap", "bubblewrap", "bubblewrap")
NODE = Program("node", "nodejs 22.*", None, range(22, 1000))


def postgres(major: int | None) -> Program:
    """A data folder opens only under the major version that made it."""
    if major:
        return Program(
            "postgres", f"postgresql {major}.*", f"postgresql-{major}", range(major, major + 1)
        )
    return Program("postgres", "postgresql 18.*", "postgresql-15", range(14, 1000))


@dataclass(frozen=True)
class Programs:
    """A folder of downloads that all homes share."""

    folder: Path
    say: Say

    def find(self, program: Program) -> Path | None:
        return next((path for path in self._candidates(program) if program.suits(path)), None)

    def require(self, program: Program) -> Path:
        if found := self.find(program):
            return found
        tried = []
        with self.lock():
            for source, fetch in (("conda-forge", _from_conda), ("Debian", _from_debian)):
                if found := self.find(program):
                    return found
                self.say(f"Fetching {program.name} from {source}…")
                prefix = self.folder / re.sub(r"\W+", "-", f"{program.conda} {source.lower()}")
                try:
                    self.install(prefix, lambda target: fetch(program, target))  # noqa: B023
                    tried.append(f"{source}: what it gave does not run here")
                except Exception as error:
                    tried.append(
                        f"{source}: {getattr(error, 'stderr', None) or error!s:.400}".strip()
                    )
        if found := self.find(program):
            return found
        advice = f"{program.name} could not be fetched. Install it so that it is on the PATH."
        raise Unavailable("program_missing", "\n".join([advice, *tried]))

    def lock(self) -> FileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "lock")

    def install(self, prefix: Path, fill: Callable[[Path], None]) -> None:
        """Only a finished download gets its mark, so one that was cut off is never used."""
        shutil.rmtree(prefix, ignore_errors=True)
        mask = os.umask(0o022)  # Under root, PostgreSQL runs as another user.
        try:
            fill(prefix)
            (prefix / "complete").touch()
        except BaseException:
            shutil.rmtree(prefix, ignore_errors=True)
            raise
        finally:
            os.umask(mask)

    def _candidates(self, program: Program) -> Iterator[Path]:
        if installed := shutil.which(program.name, path=os.environ.get("PATH", "") + ":/usr/sbin"):
            yield Path(installed).resolve()
        for root in (Path("/"), *(mark.parent for mark in self.folder.glob("*/complete"))):
            for folder in ("bin", "usr/bin", "usr/sbin", "usr/lib/postgresql/*/bin"):
                yield from sorted(root.glob(f"{folder}/{program.name}"), reverse=True)


def _from_conda(program: Program, prefix: Path) -> None:
    import rattler  # Large, and needed only this once.

    async def fetch() -> None:
        machine = rattler.VirtualPackage.detect()
        with tempfile.TemporaryDirectory(dir=prefix.parent) as cache:
            gateway = rattler.Gateway(cache_dir=Path(cache))
            records = await rattler.solve(
                ["conda-forge"], [program.conda], gateway, virtual_packages=machine
            )
            await rattler.install(records, prefix, Path(cache), show_progress=sys.stderr.isatty())

    asyncio.run(asyncio.wait_for(fetch(), FETCH_SECONDS))


def _from_debian(program: Program, prefix: Path) -> None:
    """With package lists of its own, so it needs no root and changes nothing on the machine."""
    if not program.debian:
        raise LookupError("it has no suitable package")
    with tempfile.TemporaryDirectory() as work:

        def run(*command: str | Path) -> None:
            subprocess.run(
                command, cwd=work, check=True, capture_output=True, text=True, timeout=FETCH_SECONDS
            )

        Path(work, "lists/partial").mkdir(parents=True)
        apt = ("apt-get", "-q", f"-oDir::State::Lists={work}/lists", f"-oDir::Cache={work}")
        with suppress(subprocess.CalledProcessError):  # One dead source need not stop the others.
            run(*apt, "update")
        run(*apt, "download", program.debian)
        run("dpkg-deb", "-x", next(Path(work).glob("*.deb")), prefix)
