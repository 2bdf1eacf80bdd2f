"""Converts between Signoff's CloudEvents and the rows that `eventsourcing` stores."""

from eventsourcing.domain import DomainEventProtocol
from eventsourcing.persistence import Mapper, StoredEvent

from commands.ledger.transaction import Appended


class CloudEventMapper(Mapper[str]):
    """Stores a CloudEvent's JSON unchanged, with the event's stable kind as the topic.

    The library's own mapper would store a class's import path, and would serialise the event
    again. Here the bytes are fixed when a handler appends the event, because the next event holds
    their hash. `schemas/envelope.py` writes those bytes, and reads and upcasts them.
    """

    def to_stored_event(self, domain_event: DomainEventProtocol[str]) -> StoredEvent:
        event = domain_event
        assert isinstance(event, Appended)
        return StoredEvent(event.source, event.version, event.kind, event.stored)

    def to_domain_event(self, stored_event: StoredEvent) -> Appended:
        row = stored_event
        return Appended(str(row.originator_id), row.originator_version, row.topic, row.state)
