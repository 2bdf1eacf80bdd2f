"""Publishes every event to JetStream, in order, and follows them from there.

JetStream can lose what it acknowledged, and its folder can be deleted. So the relay resumes from
the stream's own last position, and a follower fills any hole from the ledger.
"""

import asyncio
import re
from contextlib import suppress

import nats.errors
from cachetools import FIFOCache
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import DeliverPolicy, StreamInfo
from nats.js.errors import NotFoundError

from commands.ledger.writer import Ledger
from projections.progress import Progress, any_move
from projections.projector import Recorded
from queries.events import events_after
from queries.reader import Reader
from runtime.bus import Bus

RETAINED, COPIES = 1_000_000, 3
BATCH = 500
LATE_SECONDS, SILENCE_SECONDS = 0.2, 3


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


class Follower:
    """Takes events from the stream, and from the ledger when the stream lacks them or is late.

    So pages go on while JetStream elects a leader, which can take over ten seconds.
    """

    def __init__(self, bus: Bus, reader: Reader) -> None:
        self._bus, self._reader = bus, reader
        self.heard = Progress()
        self._following: FIFOCache[int, Recorded] = FIFOCache(2 * BATCH)
        """Each under the position of the event before it."""

    async def listen(self) -> None:
        """Raises if the stream falls silent."""
        stream = self._bus.client.jetstream(timeout=2)
        await _stream(self._bus, stream)
        subscription = await stream.subscribe(
            self._bus.subject("events.>"),
            stream=_name(self._bus),
            cb=self._hear,
            ordered_consumer=True,
            deliver_policy=DeliverPolicy.LAST,
        )
        try:
            while await self._reader.committed.reach((heard := self.heard.value) + 1):
                async with asyncio.timeout(SILENCE_SECONDS):
                    await any_move({self.heard: heard})
        finally:
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()

    async def after(self, position: int) -> list[Recorded]:
        """Waits for the next events, and gives them in order.

        Unless it is far behind, a batch ends where a commit does, so no read shows half of one.
        """
        await self._reader.committed.reach(position + 1)
        whole, batch, at = self._reader.committed.value, [], position
        if whole - position <= BATCH and await self.heard.reach(whole, LATE_SECONDS):
            while at < whole and (event := self._following.pop(at, None)):
                batch.append(event)
                at = event.position
        return batch if at == whole else await events_after(self._reader, position, BATCH)

    async def _hear(self, message: Msg) -> None:
        headers = message.headers or {}
        event = Recorded(int(headers["Signoff-Position"]), headers["Signoff-Stream"], message.data)
        self._following[int(headers["Signoff-Previous"])] = event
        self.heard.move_to(event.position)


def _name(bus: Bus) -> str:
    return f"SIGNOFF_{bus.ledger}"
