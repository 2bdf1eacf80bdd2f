"""The real product with the minimal agent, and a client that leaves the cores to it."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import orjson

from tests.rig.product import Product, Run, eventually

AGENT = Path(__file__).with_name("agent.py")
COMMAND = [sys.executable, "-IS", str(AGENT)]
PAUSE_SECONDS = 0.03
"""Between a request and its answer, so that the answer finds the system at rest."""


@contextmanager
def installation(**settings: object) -> Iterator[Product]:
    with Product(**settings) as product:
        product.up()
        with product.database() as database:
            for name in ("fsync", "synchronous_commit"):
                assert database.execute(f"SHOW {name}").fetchone() == ("on",)
        product.add_runner("agent", command=COMMAND)
        yield product


class Client(threading.local):
    """Signed in with a token. Each thread keeps a connection of its own."""

    def __init__(self, product: Product) -> None:
        self._connection = HTTPConnection(product.url.removeprefix("http://"), timeout=60)
        self._headers = {
            "Authorization": product.http.headers["Authorization"],
            "Content-Type": "application/json",
        }

    def fetch(self, path: str, body: bytes | None = None) -> bytes:
        self._connection.request("GET" if body is None else "POST", path, body, self._headers)
        response = self._connection.getresponse()
        text = response.read()
        assert response.status < 300, f"{path}: {response.status} {text[:500]!r}"
        return text

    def open_requests(self) -> list[dict[str, Any]]:
        listed = orjson.loads(self.fetch("/api/v1/inbox"))["items"]
        return [each for each in listed if each["state"] == "open"]

    def request_of(self, run: Run) -> dict[str, Any]:
        return eventually(lambda: [r for r in self.open_requests() if r["run_id"] == run.id])[0]

    def answer(self, request: dict[str, Any]) -> None:
        """With the first option, which allows or approves."""
        body = {"option": request["options"][0]["id"]}
        self.fetch(f"/api/v1/requests/{request['id']}/answer", orjson.dumps(body))


def noted(file: Path, count: int) -> dict[str, float]:
    """What an agent has noted, once there is that much."""
    eventually(lambda: file.exists() and file.read_text().count("\n") >= count, 120)
    lines = (line.split("\t") for line in file.read_text().splitlines())
    return {name: float(at) for name, at in lines}


def answer_delays(product: Product, project: str, count: int) -> list[float]:
    """Milliseconds from sending each answer to the agent's having read it."""
    client, file, sent = Client(product), product.board / f"read-{time.monotonic_ns()}", []
    code = f"for n in range({count}): note({str(file)!r}, n, ask(f'touch {{n}}'))\nask('touch end')"
    run = product.launch(code, project)
    for n in range(count):
        time.sleep(PAUSE_SECONDS)
        request = client.request_of(run)
        assert request["title"] == f"touch {n}"
        time.sleep(PAUSE_SECONDS)
        sent.append(time.monotonic())
        client.answer(request)
    read = noted(file, count)
    run.do("stop")
    return [(read[str(n)] - at) * 1000 for n, at in enumerate(sent)]
