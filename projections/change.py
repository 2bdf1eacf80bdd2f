"""What a projection is told of each event."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from domain.values import Event
from schemas.envelope import Envelope

Write = tuple[str, tuple[object, ...]]


@dataclass(frozen=True)
class Change:
    position: int
    id: str
    envelope: Envelope
    event: Event
    before: object
    after: object


class Projection(Protocol):
    """A module with its tables, and the rows that a change writes to them."""

    TABLES: str

    def writes(self, change: Change) -> Iterator[Write]: ...
