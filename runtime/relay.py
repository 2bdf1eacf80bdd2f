"""Publishes every event to JetStream, in order. `consumer.py` is the receiving end.

JetStream can lose what it acknowledged, and its folder can be deleted. So the relay keeps no
position of its own, and resumes from the last message that JetStream has.
"""

import re
from typing import NamedTuple

from nats.js.errors import NotFoundError

from commands.ledger.writer import Ledger
from queries.events import events_after
from queries.reader import Reader
from runtime.bus import Bus

RETAINED, COPIES = 1_000_000, 3


class Published(NamedTuple):
    """A message, with its sequence number in JetStream and its event's position in the ledger."""

    sequence: int
    position: int
    stored: bytes


async def relay(bus: Bus, ledger: Ledger, reader: Reader) -> None:
    """Publishes events as they are committed, until it is cancelled.

    Each message names the one that it must follow, so two relays cannot interleave.
    """
    stream = bus.client.jetstream(timeout=2)
    sequence, position, stored = await last_published(bus)
    if position:
        await ledger.require_holding(position, stored)
    while await reader.committed.reach(position + 1):
        for event in (events := await events_after(reader, position)):
            headers = {
                "Content-Type": "application/cloudevents+json",
                "Signoff-Ledger": bus.ledger,
                "Signoff-Stream": event.source,
                "Signoff-Position": str(event.position),
                "Signoff-Previous": str(position),
                "Nats-Expected-Last-Sequence": str(sequence),
            }
            subject = bus.subject(
                "events." + re.sub(r"[^\w/-]", "_", event.source).replace("/", ".")
            )
            publish = stream.publish if event is events[-1] else bus.client.publish
            await publish(subject, event.stored, headers=headers)  # The last one's ack covers all.
            position, sequence = event.position, sequence + 1


async def last_published(bus: Bus) -> Published:
    """Returns JetStream's last message, at position 0 if it has none. Creates a missing stream."""
    stream = bus.client.jetstream(timeout=2)
    name, subject = stream_name(bus), bus.subject("events.>")
    try:
        info = await stream.stream_info(name)
    except NotFoundError:
        copies = COPIES if len(bus.client.servers) >= COPIES else 1
        info = await stream.add_stream(
            name=name, subjects=[subject], max_msgs=RETAINED, num_replicas=copies
        )
    try:
        last = await stream.get_last_msg(name, subject)
    except NotFoundError:
        return Published(info.state.last_seq, 0, b"")
    position = int((last.headers or {})["Signoff-Position"])
    return Published(max(last.seq or 0, info.state.last_seq), position, last.data or b"")


def stream_name(bus: Bus) -> str:
    return f"SIGNOFF_{bus.ledger}"
