"""The recorded history: one ledger in JSON Lines. A line is an event as stored, or a text blob."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from commands.ledger.transaction import Appended
from domain.streams import EVENTS
from domain.values import digest
from schemas.envelope import TYPE_PREFIX

FILE = Path(__file__).parents[1] / "data/history.jsonl"


@dataclass
class History:
    events: list[Appended] = field(default_factory=list)
    blobs: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def read(cls, file=FILE):
        history = cls()
        for line in file.read_bytes().splitlines() if file.exists() else ():
            if "blob" in (found := json.loads(line)):
                body = found["blob"].encode()
                history.blobs[digest(body)] = body
            else:
                kind = found["type"].removeprefix(TYPE_PREFIX)
                history.events.append(Appended(found["source"], found["streamversion"], kind, line))
        return history

    def append_to(self, file):
        blobs = (json.dumps({"blob": body.decode()}).encode() for body in self.blobs.values())
        with file.open("ab") as end:
            end.writelines(line + b"\n" for line in (*blobs, *(e.stored for e in self.events)))

    def missing(self):
        """Each kind and version that a release may have stored, and that is not here."""
        held = {(each.kind, json.loads(each.stored)["schemaversion"]) for each in self.events}
        every = {(kind, v + 1) for kind, event in EVENTS.items() for v in range(event.version)}
        return {f"{kind}.v{version}" for kind, version in every - held}
