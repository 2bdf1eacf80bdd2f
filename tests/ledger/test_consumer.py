"""Where the projector's events come from: JetStream, or the ledger."""

import asyncio
from contextlib import asynccontextmanager

from projections.progress import Progress
from queries.events import BATCH
from runtime.bus import Bus
from runtime.consumer import Consumer

FROM_THE_LEDGER = b"from the ledger"


class MarkedLedger:
    """Stands in for the reader. Its one event has bytes that say where they came from."""

    def __init__(self, projected, committed):
        self.projected, self.committed = Progress(projected), Progress(committed)

    async def rows(self, sql, position, until, limit):
        return [{"position": until, "source": "account/a", "stored": FROM_THE_LEDGER}]


def events(product):
    with product.database() as database:
        return database.execute("SELECT notification_id, state FROM events ORDER BY 1").fetchall()


@asynccontextmanager
async def subscribed(product, reader):
    with product.database() as database:
        [(ledger,)] = database.execute("SELECT id FROM ledger")
    await (bus := Bus(ledger)).connect({"servers": product.nats_url})
    subscription = asyncio.create_task((consumer := Consumer(bus, reader)).subscribe())
    try:
        yield consumer
    finally:
        subscription.cancel()
        await asyncio.wait([subscription])
        await bus.client.close()


def test_the_consumer_starts_at_its_own_position_and_fills_a_gap_from_the_ledger(product):
    product.project()
    start = events(product)[-1][0]
    product.project()
    missed = [(position, stored) for position, stored in events(product) if position > start]
    end = missed[-1][0]

    async def scenario():
        async with subscribed(product, reader := MarkedLedger(start, start)) as consumer:
            assert await consumer.received.reach(end, 60)
            reader.committed.move_to(end)
            # The first call takes the messages, so the second finds a gap where they were.
            return await consumer.next_batch(start), await consumer.next_batch(start)

    streamed, [read] = asyncio.run(scenario())
    assert len(missed) > 1
    assert [(each.position, each.stored) for each in streamed] == missed
    assert read.stored == FROM_THE_LEDGER


def test_only_a_consumer_that_jetstream_keeps_up_with_waits_for_it(monkeypatch):
    monkeypatch.setattr("runtime.consumer.OUTAGE_SECONDS", None)  # Whatever waits, waits for ever.

    async def waits(received, committed):
        consumer = Consumer(None, MarkedLedger(10, committed))
        if received:
            consumer.received.move_to(received)
        batch = asyncio.create_task(consumer.next_batch(10))
        await asyncio.sleep(0)
        return batch.cancel()

    assert asyncio.run(waits(received=10, committed=12))
    assert not asyncio.run(waits(received=None, committed=12)), "NATS is down"
    assert not asyncio.run(waits(received=3, committed=12)), "JetStream is being refilled"
    assert not asyncio.run(waits(received=10, committed=11 + BATCH)), "this is a rebuild"


def test_when_jetstream_falls_silent_the_ledger_gives_the_whole_commit():
    consumer = Consumer(None, MarkedLedger(10, 12))
    consumer.received.move_to(11)
    [read] = asyncio.run(consumer.next_batch(10))
    assert (read.position, read.stored) == (12, FROM_THE_LEDGER)
