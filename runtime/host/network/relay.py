"""Moves bytes between two sockets inside the kernel, without holding up the event loop."""

import asyncio
import fcntl
import os
import select
import socket
from collections.abc import Callable
from contextlib import suppress

BURST_BYTES = 2**20
TRICKLE_BYTES, GATHER_SECONDS = range(2**14, 2**16), 0.001
"""After a burst of this size, the relay pauses to let data gather.

Waking for each TLS record of a download would take a whole core.
"""
HALF_CLOSED_SECONDS = 600
Count = Callable[[int], None]


async def join(client: socket.socket, server: socket.socket, sent: Count, received: Count) -> None:
    """Relays both ways until both sides have finished, or one has broken off.

    Once the client has finished it may be gone, so the server's silence then has a limit.
    """

    def on_received(size: int) -> None:
        received(size)
        if silence.when() is not None and not silence.expired():
            silence.reschedule(asyncio.get_running_loop().time() + HALF_CLOSED_SECONDS)

    try:
        async with asyncio.timeout(None) as silence, asyncio.TaskGroup() as both:
            both.create_task(copy(server, client, on_received))
            await copy(client, server, sent)
            silence.reschedule(asyncio.get_running_loop().time() + HALF_CLOSED_SECONDS)
    except* OSError:
        pass


async def copy(source: socket.socket, target: socket.socket, count: Count) -> None:
    """Copies until the source ends, and passes that end on. Other work runs between bursts."""
    while True:
        await readable(source)
        with suppress(BlockingIOError):
            if not (size := await _copy_burst(source, target, count)):
                return target.shutdown(socket.SHUT_WR)
            if size in TRICKLE_BYTES:
                await asyncio.sleep(GATHER_SECONDS)


async def readable(source: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    await _until(loop.add_reader, loop.remove_reader, source)


async def writable(target: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    await _until(loop.add_writer, loop.remove_writer, target)


def has_hung_up(peer: socket.socket) -> bool:
    (poll := select.poll()).register(peer, select.POLLRDHUP)
    return bool(poll.poll(0))


async def _copy_burst(source: socket.socket, target: socket.socket, count: Count) -> int:
    """Splices one burst through a pipe. The pipe is then closed, so an idle connection has none."""
    outlet, inlet = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    try:
        with suppress(PermissionError):  # The user has too many large pipes. A small one works too.
            fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, BURST_BYTES)
        left = size = os.splice(source.fileno(), inlet, BURST_BYTES)
        count(size)
        while left:
            try:
                left -= os.splice(outlet, target.fileno(), left)
            except BlockingIOError:
                await writable(target)
        return size
    finally:
        os.close(outlet)
        os.close(inlet)


async def _until(
    watch: Callable[[int, Callable[[], None]], None],
    unwatch: Callable[[int], object],
    watched: socket.socket,
) -> None:
    ready = asyncio.Event()
    watch(watched.fileno(), ready.set)
    try:
        await ready.wait()
    finally:
        unwatch(watched.fileno())
