"""Reads an export, and stops at the first line that is not as it was signed."""

import re
import sqlite3
from base64 import b64decode
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import closing
from hashlib import sha256
from typing import Any, BinaryIO, NamedTuple

import orjson

from domain.refusals import Refusal
from domain.values import digest
from schemas.audit import export
from schemas.audit.signing import is_signed
from signoff.audit.signers import Trust

SIGNATURE = re.compile(rb',"signature":"([0-9a-f]{128})"}')
SIGNATURE_BYTES = 144
HEADS_TABLE = "CREATE TABLE heads (source PRIMARY KEY, version, hash, line) WITHOUT ROWID"
REFERENCES = {
    "signoff.installation.account_listed": "account",
    "signoff.installation.project_listed": "project",
    "signoff.project.task_numbered": "task",
    "signoff.task.launched": "run",
    "signoff.task.person_asked": "request",
    "signoff.run.child_launched": "run",
    "signoff.run.halted": "request",
    "signoff.run.permission_tracked": "request",
}
"""The events that refer to another stream, with that stream's kind. The field has the same name."""


class Checked(NamedTuple):
    number: int
    text: bytes
    event: dict[str, Any]


class Broken(Refusal):
    def __init__(self, line: int, fault: str) -> None:
        super().__init__("export_broken", f"Line {line}: {fault}.", line=line)


class Verifier:
    """Yields the lines of an export, and checks each against the signed seal that precedes it.

    The lines can be trusted only once the iteration has ended without an error.
    """

    manifest: export.Manifest

    def __init__(self, file: BinaryIO, trust: Trust) -> None:
        self.signer, self.events, self.streams = "", 0, 0
        self._lines, self._number, self.trust = _lines(file), 0, trust
        self._blob: tuple[str, int, Any] | None = None

    def __iter__(self) -> Iterator[Checked]:
        with closing(sqlite3.connect("")) as heads:  # On disk, so that memory stays flat.
            heads.execute(HEADS_TABLE)
            previous = ""
            while True:
                text = self._next("the next seal or the manifest")
                seal, previous = self._seal(text, previous), digest(text)
                if seal["type"] == export.MANIFEST:
                    break
                for index in range(len(listed := seal["data"]["lines"])):
                    yield self._check_content(heads, self._listed(listed, index))
            self.manifest = export.Manifest(**seal["data"]["manifest"])
            self._finish(heads)

    def _next(self, expected: str) -> bytes:
        if not (found := next(self._lines, None)):
            raise Broken(self._number + 1, f"the export is cut off before {expected}")
        self._number, text = found
        return text

    def _seal(self, text: bytes, previous: str) -> Any:
        head, signed = text[:-SIGNATURE_BYTES], SIGNATURE.fullmatch(text[-SIGNATURE_BYTES:])
        try:
            seal = orjson.loads(text)
            key, format = seal["data"]["key"], seal["data"]["format"]
            is_a_seal = seal["type"] in (export.SEAL, export.MANIFEST) and isinstance(key, str)
        except (ValueError, LookupError, TypeError):
            is_a_seal = False
        if not (is_a_seal and signed):
            raise Broken(self._number, "a seal should stand here. It is gone, moved or changed")
        if not is_signed(key, export.CONTEXT + head, bytes.fromhex(signed[1].decode())):
            raise Broken(self._number, "the seal was changed after it was signed")
        if format != export.FORMAT:
            raise Refusal("newer_format", "A newer Signoff wrote this export. Upgrade Signoff.")
        if seal["data"]["previous"] != previous or (previous and key != self.signer):
            fault = "this seal does not follow the last. A block is gone or moved"
            raise Broken(self._number, fault)
        self.trust.require(key)
        self.signer = key
        return seal

    def _listed(self, listed: list[list[str]], index: int) -> bytes:
        expected, label = listed[index]
        text = self._next(label)
        if (found := digest(text)) == expected:
            return text
        number, after = self._number, next(self._lines, (0, b""))[1]
        if found in (each for each, _ in listed[index:]):
            raise Broken(number, f"{label} should stand here. It was dropped or moved")
        if digest(after) == expected:
            raise Broken(number, f"this line was added or moved here, before {label}")
        raise Broken(number, f"{label} was changed or dropped")

    def _check_content(self, heads: sqlite3.Connection, text: bytes) -> Checked:
        """Checks a line's hash chain, since the database could have been changed before signing."""
        try:
            event = orjson.loads(text)
            if event["type"] == export.BLOB:
                self._check_blob(event["data"])
            elif event["type"] != export.TRANSCRIPT:
                self._check_stream(heads, event, text)
        except (ValueError, LookupError, TypeError, sqlite3.ProgrammingError):
            raise Broken(self._number, "it was signed, but is no event") from None
        return Checked(self._number, text, event)

    def _check_stream(self, heads: sqlite3.Connection, event: Any, text: bytes) -> None:
        source, sql = event["source"], "SELECT version, hash FROM heads WHERE source = ?"
        version, last = heads.execute(sql, [source]).fetchone() or (0, "")
        if (event["streamversion"], event["previoushash"]) != (version + 1, last):
            fault = f"{source} does not go on from its event {version}"
            raise Broken(self._number, f"{fault}. The ledger was changed before the export")
        heads.execute("REPLACE INTO heads VALUES (?, ?, ?, 0)", [source, version + 1, digest(text)])
        if kind := REFERENCES.get(event["type"]):
            named = [f"{kind}/{event['data'][kind]}", self._number]
            heads.execute("INSERT OR IGNORE INTO heads VALUES (?, 0, '', ?)", named)
        self.events, self.streams = self.events + 1, self.streams + (not version)

    def _check_blob(self, part: Any) -> None:
        name, offset, hashed = self._blob or (part["digest"], 0, sha256())
        hashed.update(body := b64decode(part["base64"]))
        is_last = offset + len(body) >= part["size"]
        is_in_place = (part["digest"], part["offset"]) == (name, offset)
        if not is_in_place or (is_last and hashed.hexdigest() != name):
            raise Broken(self._number, f"the blob {name} was changed before the export")
        self._blob = None if is_last else (name, offset + len(body), hashed)

    def _finish(self, heads: sqlite3.Connection) -> None:
        sql = "SELECT line, source FROM heads WHERE version = 0 ORDER BY line LIMIT 1"
        for line, source in heads.execute(sql):
            raise Broken(line, f"it names the stream {source}, which is missing")
        if self._blob:
            raise Broken(self._number, f"the blob {self._blob[0]} is not whole")
        for number, _ in self._lines:
            raise Broken(number, "this line was added after the manifest")


def _lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yields the numbered lines. CRLF, a BOM and blank lines, as editors add them, are ignored."""
    for number, line in enumerate(iter(lambda: file.readline(export.LINE_BYTES_MAX), b""), 1):
        if len(line) == export.LINE_BYTES_MAX:
            raise Broken(number, "it is longer than any line of an export")
        if (text := line.rstrip(b"\r\n").removeprefix(BOM_UTF8 * (number == 1))).strip():
            yield number, text
