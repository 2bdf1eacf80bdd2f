"""Publishes every event to JetStream, in order, and follows them from there.

JetStream can lose what it acknowledged, and its folder can be deleted. So the relay resumes from
the stream's own last position, and a follower fills any hole from the ledger.
"""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import suppress

import nats.errors
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import DeliverPolicy, StreamInfo
from nats.js.errors import NotFoundError

from commands.ledger.writer import Ledger
from projections.projector import Recorded
from queries.events import events_after
from queries.reader import Reader
from runtime.bus import Bus

RETAINED, COPIES = 1_000_000, 3
BATCH = 500
SILENCE_SECONDS = 3


async def relay(bus: Bus, ledger: Ledger, reader: Reader) -> None:
    """Each message names the one that it must follow, so two relays cannot interleave."""
    stream = bus.client.jetstream(timeout=2)
    sequence = (await _stream(bus, stream)).state.last_seq
    try:
        last = await stream.get_last_msg(_name(bus), bus.subject("events.>"))
        position = int((last.headers or {})["Signoff-Position"])
        await ledger.require_holding(position, last.data or b"")
    except NotFoundError:
        position = 0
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


async def _stream(bus: Bus, stream: JetStreamContext) -> StreamInfo:
    try:
        return await stream.stream_info(_name(bus))
    except NotFoundError:
        copies = COPIES if len(bus.client.servers) >= COPIES else 1
        return await stream.add_stream(
            name=_name(bus),
            subjects=[bus.subject("events.>")],
            max_msgs=RETAINED,
            num_replicas=copies,
        )


async def follow(bus: Bus, reader: Reader, position: int) -> AsyncGenerator[list[Recorded], None]:
    """Gives each event after `position` once, in order. Raises if the stream falls silent.

    Unless it is far behind, a batch ends where a commit does, so no read shows half of one.
    """
    stream = bus.client.jetstream(timeout=2)
    await _stream(bus, stream)
    inbox: asyncio.Queue[Msg] = asyncio.Queue(10 * BATCH)
    subscription = await stream.subscribe(
        bus.subject("events.>"),
        stream=_name(bus),
        cb=inbox.put,
        ordered_consumer=True,
        deliver_policy=DeliverPolicy.LAST,
    )
    try:
        batch: list[Recorded] = []
        while await reader.committed.reach(position + 1):
            whole = reader.committed.value
            while position < whole:
                async with asyncio.timeout(SILENCE_SECONDS):
                    message = await inbox.get()
                headers = message.headers or {}
                at, previous = int(headers["Signoff-Position"]), int(headers["Signoff-Previous"])
                while position < at:
                    if len(batch) >= BATCH:
                        yield batch
                        batch = []
                    if previous > position:
                        batch += await events_after(reader, position)
                    else:
                        batch.append(Recorded(at, headers["Signoff-Stream"], message.data))
                    position = batch[-1].position
            yield batch
            batch = []
    finally:
        with suppress(nats.errors.Error):
            await subscription.unsubscribe()


def _name(bus: Bus) -> str:
    return f"SIGNOFF_{bus.ledger}"
