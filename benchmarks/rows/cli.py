"""`signoff inbox`"""

from benchmarks import ledgers
from benchmarks.installation import installation
from benchmarks.result import Figure, milliseconds, percentile, scaled

ROUNDS = 20


def measure(size: float) -> list[Figure]:
    """The installed program, from its start to its exit, with twenty requests to list."""
    with installation() as product:
        ledgers.fill(product, product.project(), ledgers.parked_runs, 1)
        assert len(product.cli("inbox").splitlines()) == ledgers.PARKED
        times = [milliseconds(product.cli, "inbox") for _ in range(scaled(ROUNDS, size, 5))]
    return [
        Figure("p50", percentile(times, 50), "ms"),
        Figure("p95", percentile(times, 95), "ms", at_most=300),
    ]
