"""A verifier of exports, written from docs/audit-format.md alone. It imports nothing of Signoff."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

SEAL = "signoff.audit.seal"
MANIFEST = "signoff.audit.manifest"
BLOB = "signoff.audit.blob"
TRANSCRIPT = "signoff.audit.transcript"
SIGNED = re.compile(rb'(.*),"signature":"([0-9a-f]{128})"\}', re.DOTALL)
LONGEST_LINE = 8 * 2**20
MOST_LISTED = 1000
NAMES_A_STREAM = {
    "signoff.installation.account_listed": "account",
    "signoff.installation.project_listed": "project",
    "signoff.project.task_numbered": "task",
    "signoff.task.launched": "run",
    "signoff.task.person_asked": "request",
    "signoff.run.child_launched": "run",
    "signoff.run.halted": "request",
    "signoff.run.permission_tracked": "request",
}


def is_intact(export: bytes, fingerprint: str) -> bool:
    """Whether the export keeps all six rules, under the key that has this fingerprint."""
    try:
        listed = [(line, json.loads(line)) for line in _listed(_lines(export), fingerprint)]
        _check_events([(line, it) for line, it in listed if it["type"] not in (BLOB, TRANSCRIPT)])
        _check_blobs(it["data"] for _, it in listed if it["type"] == BLOB)
    except (InvalidSignature, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False
    return True


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("not intact")


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _lines(export: bytes) -> Iterator[bytes]:
    for ended in export.removeprefix(b"\xef\xbb\xbf").split(b"\n"):
        line = ended.removesuffix(b"\r")
        _require(len(line) <= LONGEST_LINE)
        if line.strip():
            yield line


def _listed(lines: Iterator[bytes], fingerprint: str) -> Iterator[bytes]:
    """Rules 1 to 3. Yields the lines that the seals list."""
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(fingerprint))
    previous = ""
    for line in lines:
        signed = SIGNED.fullmatch(line)
        if signed is None:
            raise ValueError("not signed")
        key.verify(bytes.fromhex(signed[2].decode()), b"signoff-audit-1\n" + signed[1])
        seal = json.loads(line)
        data = seal["data"]
        _require((data["format"], data["key"], data["previous"]) == (1, fingerprint, previous))
        if seal["type"] == MANIFEST:
            _require(next(lines, None) is None)
            return
        _require(seal["type"] == SEAL and len(data["lines"]) <= MOST_LISTED)
        for digest, _label in data["lines"]:
            following = next(lines, b"")
            _require(bool(following) and _hash(following) == digest)
            yield following
        previous = _hash(line)
    raise ValueError("no manifest")


def _check_events(events: list[tuple[bytes, Any]]) -> None:
    """Rules 4 and 6."""
    heads: dict[str, tuple[int, str]] = {}
    named = set()
    for line, event in events:
        version, digest = heads.get(event["source"], (0, ""))
        _require((event["streamversion"], event["previoushash"]) == (version + 1, digest))
        heads[event["source"]] = (version + 1, _hash(line))
        if kind := NAMES_A_STREAM.get(event["type"]):
            named.add(f"{kind}/{event['data'][kind]}")
    _require(named <= heads.keys())


def _check_blobs(parts: Iterator[Any]) -> None:
    """Rule 5."""
    for first in parts:
        body, part = b"", first
        while True:
            _require((part["digest"], part["size"]) == (first["digest"], first["size"]))
            _require(part["offset"] == len(body))
            body += base64.b64decode(part["base64"], validate=True)
            if len(body) >= first["size"]:
                break
            part = next(parts, {})
        _require(len(body) == first["size"] and _hash(body) == first["digest"])
