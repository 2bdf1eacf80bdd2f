"""Board, inbox and Run page with 100,000 tasks and a million events"""

from contextlib import ExitStack

from benchmarks import ledgers
from benchmarks.installation import Client, installation
from benchmarks.result import Figure, milliseconds, percentile, scaled
from tests.rig.product import Product

TASKS, LOADS, WARM_UP = 100_000, 100, 15
SCRIPT = "for n in range(30): say(f'Step {n}. ' * 20); call(f'ls {n}')\nask('touch a')"


def measure(size: float) -> list[Figure]:
    """Two installations take turns, so that whatever disturbs one disturbs the other."""
    copies = scaled(TASKS // ledgers.TASKS, size, 10)
    with ExitStack() as stack:
        sites = []
        for count in (copies // 10, copies):
            product = stack.enter_context(installation())
            sites.append((Client(product), _pages(product, count)))
        figures = []
        for name in sites[0][1]:
            loads = [
                [milliseconds(client.fetch, pages[name]) for client, pages in sites]
                for _ in range(WARM_UP + LOADS)
            ]
            small, large = (percentile(each[WARM_UP:], 95) for each in zip(*loads, strict=True))
            figures += [
                Figure(f"{name}, p95", large, "ms", at_most=50),
                Figure(f"{name}, against a tenth", large / small, "×", at_most=1.5),
            ]
    return figures


def _pages(product: Product, copies: int) -> dict[str, str]:
    project = product.project()
    ledgers.fill(product, project, ledgers.parked_runs, 1)
    ledgers.fill(product, project, ledgers.daily_work, copies)
    (run := product.launch(SCRIPT, project)).request()
    return {"board": f"/projects/{project}", "inbox": "/inbox", "Run page": f"/runs/{run.id}"}
