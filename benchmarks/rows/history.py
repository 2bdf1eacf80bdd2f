"""A command on a Run with 10,000 events"""

import time

from benchmarks.installation import PAUSE_SECONDS, Client, installation
from benchmarks.result import Figure, milliseconds, percentile, scaled
from tests.rig.product import Run, eventually

LONG, SHORT, ANSWERS = 10_000, 100, 21
OWN_EVENTS = 40
"""About what a Run has by the middle of its answers, without the tool calls."""
SCRIPT = """
for n in range({calls}):
    call(f'ls {{n}}')
for n in range({answers}):
    ask(f'touch {{n}}')
open('new.txt', 'w').close()
"""


def measure(size: float) -> list[Figure]:
    """The command is an answer. After a restart, the server has none of the Run in memory."""
    lengths = SHORT, scaled(LONG, size, SHORT)
    with installation() as product:
        project, client = product.project(), Client(product)
        runs = [
            product.launch(SCRIPT.format(calls=each - OWN_EVENTS, answers=ANSWERS), project)
            for each in (SHORT, *lengths)
        ]
        eventually(lambda: len(client.open_requests()) == len(runs), 180)
        _, *warm = zip(*(_answer_each(client, runs) for _ in range(ANSWERS)), strict=True)
        eventually(lambda: [r["kind"] for r in client.open_requests()] == ["review"] * len(runs))
        events = len(product.events(f"run/{runs[-1].id}"))
        assert events >= lengths[-1]
        product.kill("server")
        product.up()
        _, *cold = _answer_each(Client(product), runs)  # The first warms up the process.
    short, long = (percentile(each, 50) for each in warm)
    return [
        Figure(f"with {SHORT} events, p50", short, "ms"),
        Figure(f"with {lengths[-1]:,} events, p50", long, "ms"),
        Figure("long against short", long / short, "×", at_most=1.5),
        Figure("first after a restart, short", cold[0], "ms"),
        Figure("first after a restart, long", cold[1], "ms"),
    ]


def _answer_each(client: Client, runs: list[Run]) -> list[float]:
    found = []
    for run in runs:
        request = client.request_of(run)
        time.sleep(PAUSE_SECONDS)
        found.append(milliseconds(client.answer, request))
    return found
