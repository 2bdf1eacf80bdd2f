"""The contract between the projector and a projection."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from domain.values import Event
from projections.writing import Write
from schemas.envelope import Envelope


@dataclass
class Change:
    """An event, with the folded state of its stream before and after it."""

    position: int
    id: str
    """The stream's id, which is that of its Run, task, request and so on."""
    envelope: Envelope
    event: Event
    before: object
    after: object
    is_last: bool = False
    """No later event of this stream is in the batch.

    Columns that depend only on `after` are worked out when this is set, so once for each batch.
    """

    def moment(self, actor: str, tone: str, text: str) -> dict[str, object]:
        """Returns the columns that tell of this event in a timeline or a discussion."""
        when = {"position": self.position, "kind": self.event.kind, "at": self.envelope.time}
        return when | {"actor": actor, "tone": tone, "text": text}


class Projection(Protocol):
    """A module that declares some tables, and maps each change to rows of them.

    The projector finds it by its `writes` function. Raise `VERSION` whenever the same events give
    other rows, so that the next start rebuilds the read models. tests/upgrades/test_projections.py
    fails if you forget.
    """

    VERSION: int
    TABLES: str

    def writes(self, change: Change) -> Iterator[Write]: ...
