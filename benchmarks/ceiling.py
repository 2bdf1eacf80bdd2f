"""The `cycles` row on one machine and on a cluster, with the CPU that each part takes.

The cluster is that of `make cluster`, in network namespaces that reach nothing. It takes root.
"""

import time
from collections.abc import Mapping

import psutil

from benchmarks.installation import COMMAND, installation
from benchmarks.report import markdown, shown
from benchmarks.rows import cycles
from tests.agents.__main__ import install, leave_the_network
from tests.cluster.rig import Cluster
from tests.rig.product import Product

SECONDS = 20
HEADINGS = ("", "One machine", "Cluster, calling the leader", "Cluster, calling the other")
Parts = Mapping[str, list[psutil.Process]]


def main() -> None:
    leave_the_network()
    with installation(max_concurrent_runs=cycles.RUNS) as product:
        cycles.launch(product, product.project())
        parts = {"leading server": "server", "hosts": "host", "NATS": "nats"}
        alone = _measure(product, product, {k: [product.process(v)] for k, v in parts.items()})
    with Cluster() as cluster:
        leader, other = cluster.start(cycles.RUNS).servers
        leader.add_runner("agent", command=COMMAND)
        for name in "ab":
            cluster.start_host(name)
        remote, _ = cluster.serve(leader.repository())
        project = leader.post("/projects", name="p", repository=remote, mode="work-along")
        cycles.launch(leader, project["id"])
        parts = {
            "leading server": ["server-0"],
            "other server": ["server-1"],
            "hosts": ["a", "b"],
            "NATS": ["nats-0", "nats-1", "nats-2"],
        }
        parts = {k: [psutil.Process(cluster.processes[n].pid) for n in v] for k, v in parts.items()}
        through = [_measure(server, cluster.core, parts) for server in (leader, other)]
    columns = [
        each | {"against one machine": each["cycles a second"] / alone["cycles a second"]}
        for each in (alone, *through)
    ]
    lines = [
        [name, *(shown(each[name], "") if name in each else "" for each in columns)]
        for name in columns[-1]
    ]
    print(markdown(HEADINGS, lines))


def _measure(server: Product, core: Product, parts: Parts) -> dict[str, float]:
    postgres = core.process("postgres")

    def cpu_seconds() -> dict[str, float]:
        every = {**parts, "PostgreSQL": [postgres, *postgres.children()]}
        return {k: sum(sum(each.cpu_times()[:4]) for each in v) for k, v in every.items()}

    before, began, _ = cpu_seconds(), time.monotonic(), psutil.cpu_percent()
    rate = cycles.rate(server, SECONDS)
    done, busy = rate * (time.monotonic() - began), psutil.cpu_percent()
    costs = {
        f"{k}, ms of CPU a cycle": (v - before[k]) * 1000 / done for k, v in cpu_seconds().items()
    }
    return {"cycles a second": rate, "cores busy, %": busy, **costs}


if __name__ == "__main__":
    install(agents=False)
    main()
