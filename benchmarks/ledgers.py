"""Large ledgers, made quickly.

The product's handlers play a scene once, in memory. Its events are then copied again and again
under new ids and task keys, with each stream's versions and hashes carried on.
"""

import asyncio
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import nats
import orjson

from commands import delivery
from commands.ledger.transaction import Appended
from commands.run import actions
from commands.run.requests import answering
from commands.task import edits
from commands.task.launches import launch
from domain.project import PROJECT
from domain.run.jobs import outcomes
from domain.values import digest
from schemas.host import reports
from schemas.host.orders import Receipt
from tests.rig.product import Product, eventually
from tests.rig.stage import Played, Stage
from tests.simulation.start import PREPARED
from tests.upgrades.history import History

Scene = Callable[[Stage], None]
TASKS, EVENTS, PARKED = 100, 1000, 20
"""What one copy of `daily_work` holds, and of `parked_runs`."""
UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
COPY = "COPY events (originator_id, originator_version, topic, state) FROM STDIN (FORMAT binary)"
BEHIND = """SELECT (SELECT max(notification_id) FROM events) - position FROM views.position"""


def daily_work(stage: Stage) -> None:
    """Of a hundred tasks, ten land, forty are abandoned and fifty stay in the backlog."""
    end = stage.position + EVENTS
    for _ in range(10):
        _land(stage)
    others = [stage.task() for _ in range(TASKS - 10)]
    for task in others[:40]:
        stage.do(edits.abandon, task, "It is no longer needed.")
    assert stage.position <= end
    for n in range(end - stage.position):
        stage.do(edits.comment, others[n % len(others)], "A comment of ordinary length. " * 4)


def parked_runs(stage: Stage) -> None:
    for _ in range(PARKED):
        run, request = _asking(stage)
        stage.report(
            reports.Settled(job=run.job, request=request, state="undelivered", parked=True)
        )
        run.end(outcomes.Parked())


def _asking(stage: Stage) -> tuple[Played, str]:
    run = Played(stage, stage.do(launch, stage.task())).end(PREPARED, "base")
    stage.report(reports.SessionOpened(job=run.job, session="session"))
    run.ask("rm -r build", request=(request := str(uuid4())))
    return run, request


def _land(stage: Stage) -> None:
    run, request = _asking(stage)
    stage.do(answering.answer, request, "allow")
    job = run.job
    sent = stage.do(delivery.attempt, delivery.PendingAnswer(run.id, request))
    stage.do(delivery.record_reply, request, sent.attempt, Receipt(status="taken"))
    stage.report(reports.Settled(job=job, request=request, state="delivered"))
    run.end(tree="new", diff="A diff.", log="Done.").answer("approve").do(actions.promote)
    run.end(outcomes.Landed(commit="landed", tree="new"), log="A commit.")
    assert run.status == "done"


def fill(product: Product, project: str, scene: Scene, copies: int) -> None:
    """Adds to a project while the server is down, and waits until the pages show it all."""
    product.kill("server")
    with product.database() as database:
        sql = "SELECT originator_id, originator_version, topic, state FROM events"
        before = History(
            [Appended(*row) for row in database.execute(f"{sql} ORDER BY notification_id")],
            dict(database.execute("SELECT digest, body FROM blobs").fetchall()),
        )
        stage = Stage(before)
        stage.project, stage.now = project, datetime.now(UTC) - timedelta(hours=1)
        with database.cursor().copy(COPY) as copy:
            copy.set_types(["text", "bigint", "text", "bytea"])
            for row in _rows(before, stage, scene, copies):
                copy.write_row(row)
        database.cursor().executemany(
            "INSERT INTO blobs VALUES (%s, %s)", list(stage.played.blobs.items())
        )
        _skip_the_relay(product)
        product.up()
        eventually(lambda: database.execute(BEHIND).fetchone() == (0,), 1200)
        sql = "SELECT quarantined FROM views.streams WHERE quarantined IS NOT NULL LIMIT 1"
        assert not (unreadable := database.execute(sql).fetchone()), unreadable
        database.execute("VACUUM ANALYZE")  # Autovacuum would, in the middle of a measurement.


def _rows(
    before: History, stage: Stage, scene: Scene, copies: int
) -> Iterator[tuple[str, int, str, bytes]]:
    opening, first = list(stage.played.events), stage.get(PROJECT, stage.project)
    yield from ((each.source, each.version, each.kind, each.stored) for each in opening)
    scene(stage)
    earlier = before.events + opening
    heads = {each.source: (each.version, digest(each.stored)) for each in earlier}
    text = b"\n".join(each.stored for each in stage.played.events[len(opening) :])
    kept = set(UUID.findall(b"".join(each.stored for each in earlier)))
    own = set(UUID.findall(text)) - kept
    tasks, prefix = stage.get(PROJECT, stage.project).tasks - first.tasks, first.prefix.encode()
    pieces = re.split(rb"(%s|\b%s-\d+\b)" % (UUID.pattern, prefix), text)
    names = pieces[1::2]
    for n in range(copies):
        new = {id: str(uuid4()).encode() for id in own}
        for number in range(first.tasks + 1, first.tasks + tasks + 1):
            new[b"%s-%d" % (prefix, number)] = b"%s-%d" % (prefix, number + n * tasks)
        pieces[1::2] = [new.get(name, name) for name in names]
        for line in b"".join(pieces).split(b"\n"):
            source = (event := orjson.loads(line))["source"]
            version, event["previoushash"] = heads.get(source, (0, ""))
            event["streamversion"] = version + 1
            heads[source] = version + 1, digest(stored := orjson.dumps(event))
            yield source, version + 1, event["type"].removeprefix("signoff."), stored


def _skip_the_relay(product: Product) -> None:
    """Leaves JetStream as if it had carried these events and kept only the last of them."""
    with product.database() as database:
        sql = """SELECT notification_id, originator_id, state FROM events
                 ORDER BY notification_id DESC LIMIT 1"""
        position, source, stored = database.execute(sql).fetchone()

    async def publish() -> None:
        async with await nats.connect(product.nats_url) as client:
            stream = client.jetstream()
            [config] = [each.config for each in await stream.streams_info()]
            last = await stream.get_last_msg(config.name, config.subjects[0])
            headers = {"Signoff-Position": str(position), "Signoff-Previous": str(position - 1)}
            headers |= {"Nats-Expected-Last-Sequence": str(last.seq), "Signoff-Stream": source}
            await stream.publish(last.subject, stored, headers=last.headers | headers)

    asyncio.run(publish())
