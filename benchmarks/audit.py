"""Exports and verifies 100,000 events and a million, and compares time and memory.

The events go straight into a real installation's table, as tasks with nine comments each.
"""

import subprocess
import time
from datetime import UTC, datetime
from uuid import uuid4

import psutil

from domain.task.choices import Choices
from domain.task.events import TaskCommented, TaskCreated
from domain.values import SYSTEM, digest
from schemas.envelope import Cause, Head, seal
from tests.rig.product import Product

SIZES, PER_STREAM = (100_000, 1_000_000), 10
MEGABYTES_MAX, RATIO_MAX = 200, 12
COPY = "COPY events (originator_id, originator_version, topic, state) FROM STDIN"


def add_events(product: Product, count: int) -> None:
    terms = {"project": "p", "key": "P-1", "title": "T", "prompt": "", "summary": ""}
    events = [TaskCreated(**terms, choices=Choices())]
    events += [TaskCommented(text="A comment of ordinary length. " * 8)] * (PER_STREAM - 1)
    cause = Cause(id=str(uuid4()), actor=SYSTEM, time=datetime.now(UTC))
    with product.database() as database, database.cursor().copy(COPY) as copy:
        for _ in range(count // PER_STREAM):
            source, head = f"task/{uuid4()}", Head(None)
            for event in events:
                stored = seal(event, source, head, cause, str(uuid4()), "")
                head = Head(None, head.version + 1, digest(stored))
                copy.write_row((source, head.version, event.kind, stored))


def measure(product: Product, *arguments: object) -> tuple[float, float, float]:
    """Seconds, and the highest resident megabytes of the command and of the server."""
    command, began = [str(product.program), "audit", *map(str, arguments)], time.monotonic()
    running = subprocess.Popen(command, env=product.env, stdout=subprocess.DEVNULL)
    watched, peaks = (psutil.Process(running.pid), product.process("server")), [0, 0]
    while running.poll() is None:
        peaks = [
            max(peak, each.memory_info().rss) for peak, each in zip(peaks, watched, strict=True)
        ]
        time.sleep(0.02)
    assert running.returncode == 0
    return time.monotonic() - began, peaks[0] / 1e6, peaks[1] / 1e6


def main() -> None:
    found, have = {}, 0
    with Product() as product:
        product.up()
        product.kill("nats")  # Or the relay would still be catching up during the measurement.
        for size in SIZES:
            add_events(product, size - have)
            product.post("/signin-links")  # A commit of its own tells the server of them.
            have, file = size, product.folder / "export.jsonl"
            found[size] = measure(product, "export", "-o", file), measure(product, "verify", file)
            assert product.cli("audit", "verify", file, "--json")["events"] >= size
            for name, (seconds, own, server) in zip(("export", "verify"), found[size], strict=True):
                print(
                    f"{size:>9,} {name} {seconds:5.1f} s, CLI {own:.0f} MB, server {server:.0f} MB"
                )
    ratios = [large[0] / small[0] for small, large in zip(*found.values(), strict=True)]
    print("Ten times the events take {:.1f}x to export and {:.1f}x to verify.".format(*ratios))
    peak = max(max(each[1:]) for pair in found.values() for each in pair)
    assert max(ratios) <= RATIO_MAX and peak <= MEGABYTES_MAX


if __name__ == "__main__":
    main()
