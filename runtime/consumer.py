"""The projector's JetStream consumer, which starts from the projector's own position."""

import asyncio
from contextlib import suppress

import nats.errors
from cachetools import FIFOCache
from nats.aio.msg import Msg
from nats.js.api import ConsumerConfig, DeliverPolicy

from projections.progress import Progress, any_move
from projections.projector import Recorded
from queries.events import BATCH, events_after
from queries.reader import Reader
from runtime import relay
from runtime.bus import Bus

OUTAGE_SECONDS, RESUBSCRIBE_SECONDS = 0.5, 3
"""How long JetStream may send nothing while events are due, before each of those follows."""
UNSUBSCRIBED = -1


class Consumer:
    """Feeds the projector from JetStream, and reads the ledger in three cases only.

    - A rebuild: the projector is more than a batch behind.
    - A gap: JetStream has lost an event, or no longer keeps it.
    - An outage: NATS is down, silent, or being refilled. Electing a leader can take it over ten
      seconds. The outage lasts until JetStream has caught up with the projector.

    The position is committed with the read models, so JetStream needs no acknowledgements.
    """

    def __init__(self, bus: Bus, reader: Reader) -> None:
        self._bus, self._reader = bus, reader
        self.received = Progress(UNSUBSCRIBED)
        """The ledger position of the last message."""
        self._event_after: FIFOCache[int, Recorded] = FIFOCache(2 * BATCH)
        """Each received event, under the position of the one before it."""

    async def subscribe(self) -> None:
        """Receives events until it is cancelled. Raises TimeoutError if JetStream stays silent."""
        last = await relay.last_published(self._bus)
        # Each message raises the position by at least one, so going back this far skips nothing.
        behind = min(max(last.position - self._reader.projected.value, 0), BATCH)
        subscription = await self._bus.client.jetstream(timeout=2).subscribe(
            self._bus.subject("events.>"),
            stream=relay.stream_name(self._bus),
            cb=self._receive,
            ordered_consumer=True,
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
            config=ConsumerConfig(opt_start_seq=max(last.sequence - behind, 1)),
        )
        try:
            while await self._reader.committed.reach((received := self.received.value) + 1):
                async with asyncio.timeout(RESUBSCRIBE_SECONDS):
                    await any_move({self.received: received})
        finally:
            self.received.move_to(UNSUBSCRIBED)
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()

    async def next_batch(self, position: int) -> list[Recorded]:
        """Waits for events after `position`, and returns them in order.

        Except in a rebuild, a batch ends where a commit does, so no read shows half a commit.
        """
        await self._reader.committed.reach(position + 1)
        end, batch, at = self._reader.committed.value, [], position
        while end - position <= BATCH and position <= (received := self.received.value) < end:
            await any_move({self.received: received}, OUTAGE_SECONDS)
            if self.received.value == received:
                break
        while at < end and (event := self._event_after.pop(at, None)):
            batch.append(event)
            at = event.position
        return batch if at == end else await events_after(self._reader, position, until=end)

    async def _receive(self, message: Msg) -> None:
        headers = message.headers or {}
        event = Recorded(int(headers["Signoff-Position"]), headers["Signoff-Stream"], message.data)
        self._event_after[int(headers["Signoff-Previous"])] = event
        self.received.move_to(event.position)
