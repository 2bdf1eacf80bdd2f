"""Request → answer → acknowledged, 32 Runs at once"""

import time
from concurrent.futures import Future, ThreadPoolExecutor

from benchmarks.installation import Client, installation, noted
from benchmarks.peers import running
from benchmarks.result import Figure, scaled
from tests.rig.product import Product

RUNS, SECONDS, WARM_UP = 32, 10, 1
ACKNOWLEDGED = "SELECT count(*) FROM events WHERE topic = 'request.answer_delivered'"
SCRIPT = """
note({ready!r}, os.urandom(8).hex())
for n in itertools.count():
    ask(f'touch {{n}}')
"""


def measure(size: float) -> list[Figure]:
    seconds = scaled(SECONDS, size, 3)
    with installation(max_concurrent_runs=RUNS) as product:
        launch(product, product.project())
        ours = rate(product, seconds)
        dbos, langgraph = (
            running.beside(product, peer, running.cycles, RUNS, WARM_UP, seconds)
            for peer in running.PEERS
        )
    return [
        Figure("Signoff", ours, "cycles/s"),
        Figure("DBOS", dbos, "cycles/s"),
        Figure("LangGraph", langgraph, "cycles/s"),
        Figure("against DBOS", ours / dbos, "×", at_least=2),
        Figure("against LangGraph", ours / langgraph, "×", at_least=1),
    ]


def launch(product: Product, project: str) -> None:
    ready = product.board / "ready"
    for _ in range(RUNS):
        product.launch(SCRIPT.format(ready=str(ready)), project)
    noted(ready, RUNS)


def rate(product: Product, seconds: float) -> float:
    """Counts the acknowledgements that the ledger holds."""
    client = Client(product)
    with ThreadPoolExecutor(RUNS) as threads, product.database() as database:
        counts, answers = [], {}
        for span in (WARM_UP, seconds):
            _answer_all(client, threads, answers, time.monotonic() + span)
            counts.append((database.execute(ACKNOWLEDGED).fetchone()[0], time.monotonic()))
    for each in answers.values():
        each.result()
    (before, began), (after, ended) = counts
    return (after - before) / (ended - began)


def _answer_all(
    client: Client, threads: ThreadPoolExecutor, answers: dict[str, Future[None]], until: float
) -> None:
    """Finds requests as any client must: in the inbox."""
    while time.monotonic() < until:
        for request in client.open_requests():
            if request["id"] not in answers:
                answers[request["id"]] = threads.submit(client.answer, request)
        time.sleep(0.01)
