"""A backup's file: a zip whose manifest names every other member, with its SHA-256."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import orjson

from commands.ledger.migrations import MIGRATIONS
from commands.run.jobs.restoring import Unfinished
from domain.installation import InstallationRestored
from domain.refusals import Invalid
from domain.values import Value
from runtime.atomic_write import whole_file
from schemas.held import HeldSecret

MANIFEST, FORMAT = "signoff-backup.json", 2
UNREADABLE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, LookupError)


class Tables(Value):
    ledger_format: int
    columns: dict[str, list[str]]
    sequences: dict[str, int]


class Manifest(Value):
    format: int = FORMAT
    source: InstallationRestored
    tables: Tables
    unfinished: dict[str, Unfinished]
    left_out: dict[str, list[str]]
    """The names of the secrets that the backup leaves out, by owner."""
    held: dict[str, tuple[HeldSecret, ...]] = {}
    """The secrets that the tables hold although the backup was made without keys, by project."""
    hashes: dict[str, str]


class Writer:
    def __init__(self, zip: ZipFile) -> None:
        self._zip = zip
        self.hashes: dict[str, str] = {}

    def add(self, name: str, chunks: Iterable[bytes | bytearray | memoryview]) -> None:
        hash = hashlib.sha256()
        with self._zip.open(name, "w", force_zip64=True) as member:
            for chunk in chunks:
                hash.update(chunk)
                member.write(chunk)
        self.hashes[name] = hash.hexdigest()

    def finish(self, manifest: Manifest) -> None:
        self._zip.writestr(MANIFEST, manifest.model_dump_json(indent=1))


class Archive:
    """A backup that is open for reading. Every member has been checked against the manifest."""

    def __init__(self, zip: ZipFile) -> None:
        self.open = zip.open
        self.manifest = _manifest(zip)
        for name in zip.namelist():
            if {"", ".", ".."} & set(name.split("/")):
                raise Invalid("backup_unsafe", f"{name!r} in the backup leads out of the home.")
        for name in {*zip.namelist(), *self.manifest.hashes} - {MANIFEST}:
            with zip.open(name) as member:
                found = hashlib.file_digest(member, "sha256").hexdigest()  # type: ignore[call-overload]
            if found != self.manifest.hashes.get(name):
                raise ValueError(f"{name} is not as the manifest says")

    def under(self, *folders: str) -> list[str]:
        return [name for name in self.manifest.hashes if name.startswith(folders)]

    def extract(self, name: str, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with self.open(name) as member, open(path, "wb", opener=partial(os.open, mode=0o600)) as to:
            shutil.copyfileobj(member, to)


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, 2**20), b"")


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    with whole_file(path, "wb") as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as zip:
        yield Writer(zip)


@contextmanager
def reading(path: Path) -> Iterator[Archive]:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise _not_a_backup()
        try:
            archive = Archive(ZipFile(file))
        except UNREADABLE as error:
            advice = f"The backup is damaged or cut off: {error!s:.300}. Use another copy."
            raise Invalid("backup_damaged", advice) from None
        yield archive


def _manifest(zip: ZipFile) -> Manifest:
    if MANIFEST not in zip.namelist():
        raise _not_a_backup()
    match orjson.loads(text := zip.read(MANIFEST)):
        case {"format": int(format)} if format > FORMAT:
            pass
        case {"tables": {"ledger_format": int(format)}} if format > len(MIGRATIONS):
            pass
        case _:
            return Manifest.model_validate_json(text)
    raise Invalid("backup_newer", "A newer Signoff made this backup. Upgrade Signoff.")


def _not_a_backup() -> Invalid:
    return Invalid("not_a_backup", "That is not a backup. Name a file that `signoff backup` made.")
