"""Writes an export: blocks of lines, each after a signed seal that lists them; then a manifest."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from uuid import uuid4

import orjson

from domain.values import Actor, Digest, Value, digest
from schemas.audit.signing import Signer
from schemas.held import HeldSecret

FORMAT = 1
SEAL, MANIFEST = "signoff.audit.seal", "signoff.audit.manifest"
BLOB, TRANSCRIPT = "signoff.audit.blob", "signoff.audit.transcript"
CONTEXT = b"signoff-audit-1\n"
"""The prefix of all that a seal's signature covers, so that the signature means nothing else."""
BLOCK_LINES, BLOCK_BYTES, PART_BYTES = 1000, 4 * 2**20, 2**20
LINE_BYTES_MAX = 8 * 2**20


class Line(NamedTuple):
    text: bytes
    label: str
    """Says what the line is, so that a verifier can name one that is missing."""


class Manifest(Value):
    installation: str
    scope: str
    """`installation`, `projects`, or one stream such as `run/<id>` with all that belongs to it."""
    name: str
    position: int
    """The ledger's position at the export. No later event is in it, and no earlier one is left out.
    """
    artifacts: bool
    transcripts: bool
    by: Actor
    at: datetime
    secrets: tuple[HeldSecret, ...] = ()
    """The secrets that the export holds, because they were stored before they were known."""


def event_line(source: str, version: int, stored: bytes) -> Line:
    return Line(stored, f"event {version} of {source}")


def blob_line(name: Digest, size: int, offset: int, part: bytes) -> Line:
    data = {"digest": name, "size": size, "offset": offset, "base64": b64encode(part).decode()}
    return Line(_cloud_event(f"blob/{name}", str(offset), BLOB, data), f"blob {name} at {offset}")


def transcript_line(entry: Mapping[str, object]) -> Line:
    source, id = f"transcript/{entry['run']}", f"{entry['job']}-{entry['number']}"
    return Line(_cloud_event(source, id, TRANSCRIPT, entry), f"entry {id} of {source}")


@dataclass
class Sealer:
    signer: Signer
    _source: str = field(default_factory=lambda: f"audit/{uuid4()}")
    _seals: int = 0
    _previous: Digest = ""
    _block: list[Line] = field(default_factory=list)
    _bytes: int = 0

    def add(self, line: Line) -> Iterator[bytes]:
        self._block.append(line)
        self._bytes += len(line.text)
        if len(self._block) >= BLOCK_LINES or self._bytes >= BLOCK_BYTES:
            yield self._flush()

    def finish(self, manifest: Manifest) -> bytes:
        rest = self._flush() if self._block else b""
        shown = manifest.model_dump(mode="json", exclude_defaults=True)
        return rest + self._seal(MANIFEST, [], manifest=shown) + b"\n"

    def _flush(self) -> bytes:
        block, self._block, self._bytes = self._block, [], 0
        return b"\n".join([self._seal(SEAL, block), *(line.text for line in block), b""])

    def _seal(self, type: str, block: Sequence[Line], **more: object) -> bytes:
        data = {"format": FORMAT, "key": self.signer.fingerprint, "previous": self._previous}
        data |= {"lines": [(digest(line.text), line.label) for line in block], **more}
        self._seals += 1
        head = _cloud_event(self._source, str(self._seals), type, data).removesuffix(b"}")
        seal = b'%b,"signature":"%b"}' % (head, self.signer.sign(CONTEXT + head).hex().encode())
        self._previous = digest(seal)
        return seal


def _cloud_event(source: str, id: str, type: str, data: Mapping[str, object]) -> bytes:
    event = {"specversion": "1.0", "id": id, "source": source, "type": type}
    content = {"datacontenttype": "application/json", "data": data}
    return orjson.dumps(event | content, option=orjson.OPT_UTC_Z)
