"""10,000 parked Runs"""

import time

import psutil

from benchmarks import ledgers
from benchmarks.installation import Client, installation
from benchmarks.result import Figure, milliseconds, percentile, scaled
from tests.rig.product import Product

RUNS, STARTS, IDLE_SECONDS = 10_000, 5, 15
PARTS = ("server", "host", "postgres", "nats")


def measure(size: float) -> list[Figure]:
    copies = scaled(RUNS // ledgers.PARKED, size)
    with installation() as empty, installation() as full:
        ledgers.fill(full, full.project(), ledgers.parked_runs, copies)
        with full.database() as database:
            sql = "SELECT count(*) FROM views.runs WHERE status = 'needs_input'"
            assert database.execute(sql).fetchone() == (copies * ledgers.PARKED,)
        starts = [(_start(empty), _start(full)) for _ in range(STARTS)]
        without, start = (percentile(each, 50) for each in zip(*starts, strict=True))
        time.sleep(2)
        before, began = (_cpu_seconds(empty), _cpu_seconds(full)), time.monotonic()
        time.sleep(scaled(IDLE_SECONDS, size, 5))
        after, seconds = (_cpu_seconds(empty), _cpu_seconds(full)), time.monotonic() - began
        floor, idle = (100 * (b - a) / seconds for a, b in zip(before, after, strict=True))
        others = set(full.processes()) - set(_own_processes(full))
        client = Client(full)
        inbox = percentile([milliseconds(client.fetch, "/inbox") for _ in range(15)], 50)
    return [
        Figure("processes of Runs", len(others), "", at_most=0),
        Figure("idle CPU, of one core", idle, "%", at_most=1),
        Figure("idle CPU of an empty home", floor, "%"),
        Figure("start-up", start, "ms"),
        Figure("start-up against an empty home's", start / without, "×", at_most=1.5),
        Figure("inbox page, p50", inbox, "ms"),
    ]


def _start(product: Product) -> float:
    """From `signoff up` to the first inbox that is not catching up."""
    product.cli("down")
    began = time.monotonic()
    product.up()
    product.get("/inbox")
    return (time.monotonic() - began) * 1000


def _own_processes(product: Product) -> list[psutil.Process]:
    parts = map(product.process, (*PARTS, "supervisor"))
    return [*parts, *product.process("postgres").children(recursive=True)]


def _cpu_seconds(product: Product) -> float:
    """With that of children that have ended, as PostgreSQL's workers do."""
    return sum(sum(each.cpu_times()[:4]) for each in _own_processes(product))
