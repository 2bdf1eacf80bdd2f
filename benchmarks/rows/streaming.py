"""50 agents streaming 100 chunks a second each, 50 tabs open"""

import time
from contextlib import ExitStack, closing, suppress

from benchmarks.installation import answer_delays, installation, noted
from benchmarks.result import Figure, percentile, scaled
from benchmarks.tabs import Tab, stalled
from tests.rig.product import Run, eventually

AGENTS, RATE, ANSWERS, WARM_UP = 50, 100, 25, 2
SECONDS_MAX = 180
SCRIPT = """
note({board!r} + '/ready', {name})
until({board!r} + '/go')
began, n = time.monotonic(), 0
while n < {most} and (n % 10 or not os.path.exists({board!r} + '/stop')):
    say(f'chunk{{n}}. ')
    n += 1
    time.sleep(max(0, began + n / {rate} - time.monotonic()))
note({board!r} + '/sent', {name}, n)
until({board!r} + '/never')
"""


def measure(size: float) -> list[Figure]:
    agents, count = scaled(AGENTS, size, 2), WARM_UP + scaled(ANSWERS, size, 10)
    with installation(max_concurrent_runs=agents + 3) as product, ExitStack() as stack:
        project, board = product.project(), product.board

        def answers() -> list[float]:
            return answer_delays(product, project, count)[WARM_UP:]

        idle = answers() + answers()
        terms = {"board": str(board), "rate": RATE, "most": RATE * SECONDS_MAX}
        runs = [product.launch(SCRIPT.format(name=n, **terms), project) for n in range(agents)]
        noted(board / "ready", agents)
        tabs = [stack.enter_context(closing(Tab(product, run))) for run in runs]
        eventually(lambda: all(tab.reads for tab in tabs))
        (board / "go").touch()
        began, reads = time.monotonic(), sum(tab.reads for tab in tabs)
        busy, path = answers(), f"/runs/{runs[0].id}"
        with stalled(product, path), stalled(product, f"{path}/live"):
            with_stalled = answers() + answers()
        busy += answers()  # Before and after, since the transcripts grow.
        seconds, reads = time.monotonic() - began, sum(tab.reads for tab in tabs) - reads
        (board / "stop").touch()
        sent = noted(board / "sent", agents)
        counts = [int(sent[str(n)]) for n in range(agents)]
        with suppress(AssertionError):
            eventually(lambda: all(map(_is_current, tabs, counts)), 30)
        behind = agents - sum(map(_is_current, tabs, counts))
        damaged = agents - sum(map(_is_whole, runs, counts))
    calm, loaded = percentile(idle, 95), percentile(busy, 95)
    slowed = percentile(with_stalled, 50) / percentile(busy, 50)
    return [
        Figure("chunks sent", sum(counts) / seconds, "a second"),
        Figure("transcripts that differ from what was sent", damaged, "", at_most=0),
        Figure("tabs that never showed the last chunk", behind, "", at_most=0),
        Figure("time between a tab's updates", seconds * agents / reads, "s"),
        Figure("answer p95, idle", calm, "ms"),
        Figure("answer p95, streaming", loaded, "ms"),
        Figure("streaming against idle", loaded / calm, "×", at_most=3),
        Figure("answer p50 with a stalled tab, against none", slowed, "×", at_most=1.5),
    ]


def _is_current(tab: Tab, count: int) -> bool:
    return f"chunk{count - 1}.".encode() in tab.page


def _is_whole(run: Run, count: int) -> bool:
    return run.said == "".join(f"chunk{n}. " for n in range(count))
