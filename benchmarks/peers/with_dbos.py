"""A Run is one long workflow: `set_event` records its request, and `recv` takes the answer."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue

from dbos import DBOS

from benchmarks.peers.running import Answer

SECONDS_MAX = 60
asked: dict[int, SimpleQueue[float]] = {}
"""Whoever answers hears of a request in memory, which spares DBOS a read."""


@DBOS.workflow()
def asking(run: int) -> None:
    answer, held = "allow", 0.0
    while answer == "allow":
        DBOS.set_event("request", "touch a")
        asked[run].put(held)
        answer = DBOS.recv(timeout_seconds=SECONDS_MAX)
        held = time.monotonic()


@contextmanager
def engine(url: str) -> Iterator[Callable[[], Answer]]:
    handles = []

    def start() -> Answer:
        asked[run := len(asked)] = SimpleQueue()
        handles.append(handle := DBOS.start_workflow(asking, run))
        asked[run].get(timeout=SECONDS_MAX)

        def answer() -> float:
            DBOS.send(handle.workflow_id, "allow")
            return asked[run].get(timeout=SECONDS_MAX)

        return answer

    DBOS(
        config={
            "name": "bench",
            "system_database_url": url,
            "log_level": "ERROR",
            "enable_otlp": False,
            "use_listen_notify": True,
            "notification_coalesce_sec": 0.001,
            "sys_db_pool_size": 20,
            "max_executor_threads": 64,
            "db_engine_kwargs": {"pool_pre_ping": False},
        }
    )
    DBOS.launch()
    try:
        yield start
    finally:
        for handle in handles:
            DBOS.send(handle.workflow_id, "stop")
        DBOS.destroy(workflow_completion_timeout_sec=10)
