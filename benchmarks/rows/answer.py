"""Answer sent → the agent has read it, durable first"""

from benchmarks.installation import answer_delays, installation
from benchmarks.peers import running
from benchmarks.result import Figure, percentile, scaled

ANSWERS, WARM_UP = 300, 10


def measure(size: float) -> list[Figure]:
    count = WARM_UP + scaled(ANSWERS, size, 20)
    with installation() as product:
        delays = {"Signoff": answer_delays(product, product.project(), count)}
        for peer in running.PEERS:
            delays[peer] = running.beside(product, peer, running.delays, count)
    found = {
        f"{name} p{rank}": percentile(each[WARM_UP:], rank)
        for name, each in delays.items()
        for rank in (50, 99)
    }
    ours = found["Signoff p50"]
    return [
        *(Figure(name, value, "ms") for name, value in found.items()),
        Figure("p50 against DBOS's", ours / found["DBOS p50"], "×", at_most=1.5),
        Figure("p99 against our p50", found["Signoff p99"] / ours, "×", at_most=5),
    ]
