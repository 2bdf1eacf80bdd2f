"""Tabs without a browser. Each makes the calls that web/static/live.js makes."""

import socket
from contextlib import suppress
from threading import Event, Thread

from benchmarks.installation import Client
from tests.rig.product import Product, Run


def stalled(product: Product, path: str) -> socket.socket:
    """Asks for a page or a stream, and reads none of it."""
    address = product.url.removeprefix("http://")
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect((address.partition(":")[0], int(address.partition(":")[2])))
    headers = f"Host: {address}\r\nAuthorization: {product.http.headers['Authorization']}"
    connection.sendall(f"GET {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return connection


class Tab:
    """On a Run's page. One read at a time; a hint during it causes one more."""

    def __init__(self, product: Product, run: Run) -> None:
        self.page, self.reads = b"", 0
        self._client, self._path = Client(product), f"/runs/{run.id}"
        self._stream = stalled(product, f"{self._path}/live")
        self._hinted, self._is_open = Event(), True
        self._threads = [Thread(target=each, daemon=True) for each in (self._listen, self._read)]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._is_open = False
        self._hinted.set()
        with self._stream, suppress(OSError):
            self._stream.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join(10)

    def _listen(self) -> None:
        with self._stream.makefile("rb") as lines, suppress(OSError):
            for line in lines:
                if line.startswith(b"data:"):
                    self._hinted.set()

    def _read(self) -> None:
        while self._hinted.wait() and self._is_open:
            self._hinted.clear()
            self.page = self._client.fetch(self._path)
            self.reads += 1
