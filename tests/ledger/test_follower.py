import asyncio

from projections.progress import Progress
from runtime.bus import Bus
from runtime.relay import Follower


class LedgerAtHand:
    """Stands in for the reader, and holds one event whose bytes say where it came from."""

    def __init__(self):
        self.committed = Progress()

    async def rows(self, sql, position, limit):
        return [{"position": position + 1, "source": "account/a", "stored": b"from the ledger"}]


def test_events_come_from_the_stream_and_from_the_ledger_only_where_it_has_a_hole(product):
    with product.database() as database:
        [(ledger,)] = database.execute("SELECT id FROM ledger")

    async def scenario():
        await (bus := Bus(ledger)).connect({"servers": product.nats_url})
        follower = Follower(bus, reader := LedgerAtHand())
        listening = asyncio.create_task(follower.listen())
        assert await follower.heard.reach(1, 30)
        before = await add_an_event(follower)
        reader.committed.move_to(follower.heard.value)
        found = [await follower.after(position) for position in (before, before - 2)]
        listening.cancel()
        await bus.client.close()
        return found

    async def add_an_event(follower):
        before = newest()
        await asyncio.to_thread(product.project)
        assert await follower.heard.reach(newest(), 30)
        return before

    def newest():
        with product.database() as database:
            return database.execute("SELECT max(notification_id) FROM events").fetchone()[0]

    streamed, [read] = asyncio.run(scenario())
    assert any(b"signoff.project." in each.stored for each in streamed)
    assert read.stored == b"from the ledger"
