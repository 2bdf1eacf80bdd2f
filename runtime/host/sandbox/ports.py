"""Reserves a range of ports for each working Run, in case it shares the machine's network."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zlib import crc32

FIRST, SIZE, RANGES = 10000, 20, 500


class Ports:
    def __init__(self) -> None:
        self._taken: set[int] = set()

    @contextmanager
    def reserve(self, run: str) -> Iterator[range]:
        """Reserves a range of ports. A Run gets the same one each time, unless it is in use."""
        starts = (FIRST + (crc32(run.encode()) + n) % RANGES * SIZE for n in range(RANGES))
        start = next(each for each in starts if each not in self._taken and _is_free(each))
        self._taken.add(start)
        try:
            yield range(start, start + SIZE)
        finally:
            self._taken.remove(start)


def _is_free(start: int) -> bool:
    with suppress(OSError):
        for port in range(start, start + SIZE):
            socket.create_server(("127.0.0.1", port)).close()
        return True
    return False
