"""A Run is a thread of a graph whose one node calls `interrupt` and then leads to itself."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypedDict
from uuid import uuid4

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from langsmith import configure
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from benchmarks.peers.running import Answer

DURABILITY = "exit"
"""The fastest: one checkpoint when the graph stops, so after the node has had the answer."""


class State(TypedDict):
    held: float


def asking(state: State) -> State:
    interrupt("touch a")
    return {"held": time.monotonic()}


@contextmanager
def engine(url: str) -> Iterator[Callable[[], Answer]]:
    configure(enabled=False)  # No tracing, whatever the environment says.
    plan = StateGraph(State).add_node(asking).add_edge(START, "asking").add_edge("asking", "asking")
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}

    def start() -> Answer:
        """A saver holds a lock while it works, so each Run has its own."""
        graph = plan.compile(checkpointer=PostgresSaver(pool))
        config = {"configurable": {"thread_id": uuid4().hex}}
        graph.invoke({"held": 0.0}, config, durability=DURABILITY)
        return lambda: graph.invoke(Command(resume="allow"), config, durability=DURABILITY)["held"]

    with ConnectionPool(url, kwargs=options, min_size=20) as pool:
        PostgresSaver(pool).setup()
        yield start
