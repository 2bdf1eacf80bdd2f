"""Rebuilding all projections"""

import time

from benchmarks import ledgers
from benchmarks.installation import installation
from benchmarks.result import Figure, scaled

EVENTS, SECONDS_MAX = 200_000, 600


def measure(size: float) -> list[Figure]:
    copies = scaled(EVENTS // ledgers.EVENTS, size, 10)
    (_, small), (rate, large) = _rebuild(copies // 10), _rebuild(copies)
    return [
        Figure(f"{copies * ledgers.EVENTS:,} events", rate, "events/s", at_least=15_000),
        Figure("the server's peak memory", large, "MB"),
        Figure("memory against a tenth", large / small, "×", at_most=1.25),
    ]


def _rebuild(copies: int) -> tuple[float, float]:
    """Events a second, and the most megabytes that were resident."""
    with installation() as product:
        ledgers.fill(product, product.project(), ledgers.daily_work, copies)
        server, peak, began = product.process("server"), 0, time.monotonic()
        found = product.post("/projections/rebuild")
        while found["running"]:
            assert time.monotonic() - began < SECONDS_MAX
            time.sleep(0.1)
            found, peak = product.get("/projections/rebuild"), max(peak, server.memory_info().rss)
        assert not found["failure"] and found["position"] == found["total"], found
        return found["total"] / (time.monotonic() - began), peak / 1e6
