"""Puts a peer through the same motions as Signoff, in a database on the product's PostgreSQL."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager
from importlib import import_module
from multiprocessing import get_context
from typing import TypeVar
from uuid import uuid4

from benchmarks.installation import PAUSE_SECONDS
from signoff.settings import database_url
from tests.rig.product import Product

T = TypeVar("T")
Answer = Callable[[], float]
"""Answers a Run's request. Once its next is open, gives when the waiting code held the answer."""
Engine = Callable[[str], AbstractContextManager[Callable[[], Answer]]]
"""Given a database, it starts Runs, each of which asks again and again."""
PEERS = {"DBOS": "benchmarks.peers.with_dbos", "LangGraph": "benchmarks.peers.with_langgraph"}


def beside(product: Product, peer: str, work: Callable[..., T], *arguments: object) -> T:
    name = f"peer_{uuid4().hex}"
    with product.database() as database:
        database.execute(f"CREATE DATABASE {name}")
    url = database_url(product.home.addresses()).replace("/postgres?", f"/{name}?")
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_work, PEERS[peer], url, work, *arguments).result()


def _work(module: str, url: str, work: Callable[..., T], *arguments: object) -> T:
    engine: Engine = import_module(module).engine
    with engine(url) as start:
        return work(start, *arguments)


def delays(start: Callable[[], Answer], count: int) -> list[float]:
    answer, found = start(), []
    for _ in range(count):
        time.sleep(PAUSE_SECONDS)
        sent = time.monotonic()
        found.append((answer() - sent) * 1000)
    return found


def cycles(start: Callable[[], Answer], runs: int, warm_up: float, seconds: float) -> float:
    answers = [start() for _ in range(runs)]
    begin = time.monotonic() + warm_up

    def count(answer: Answer) -> int:
        done = 0
        while (held := answer()) < begin + seconds:
            done += held >= begin
        return done

    with ThreadPoolExecutor(runs) as threads:
        return sum(threads.map(count, answers)) / seconds
