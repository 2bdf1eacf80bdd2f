"""The host process. It outlives the server, and parks its agents when it is told to end."""

import asyncio
import os
import signal
from contextlib import suppress
from dataclasses import replace

import uvloop

from runtime.bus import Bus
from runtime.embedded.programs import BUBBLEWRAP, Programs
from runtime.host.places import Places
from runtime.host.service import HostService
from signoff.home import Home
from signoff.logs import start_logging
from signoff.settings import Settings, nats_url


async def serve(home: Home) -> None:
    addresses, settings = home.addresses(), Settings.load(home)
    bwrap = Programs(home.programs, print).find(BUBBLEWRAP)
    places = Places.under(home.path, bwrap, settings.agent_start_seconds)
    elevation = tuple(settings.elevation.split())
    places = replace(places, elevation=elevation, tool_wait_seconds=settings.tool_wait_seconds)
    bus = Bus(addresses.ledger)
    await bus.connect(nats_url(addresses))
    told_to_end = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, told_to_end.set)
    await HostService(bus, places, int(settings.journal_budget_mb * 2**20)).serve(told_to_end)


def _keep_descriptors_private() -> None:
    """uvloop's children inherit all that may be inherited, such as our writable pid file."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor > 2:
            with suppress(OSError):  # The listing's own.
                os.set_inheritable(descriptor, False)


if __name__ == "__main__":
    _keep_descriptors_private()
    start_logging()
    uvloop.run(serve(Home.current()))
