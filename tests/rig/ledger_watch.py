"""Lets a test sleep until the ledger's position moves, by listening to its events on NATS."""

import json
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

from signoff.settings import nats_url

SLOW_POLL_SECONDS = 0.25
"""A condition outside the ledger, such as a file or a transcript, is checked this often."""
GATHER_SECONDS = 0.01
"""The events of one commit arrive together. This pause lets them wake the test only once."""


@contextmanager
def ledger_watch(addresses):
    """Yields a function that sleeps until the next event, or for the slow poll's interval.

    An event that came since the last call counts too, so none is missed while the test looks.
    If the embedded NATS is down or not in use, only the slow poll is left.
    """
    with ExitStack() as stack:
        subscription = None
        if not addresses.outside_nats:
            with suppress(OSError):
                subscription = stack.enter_context(_subscribed(addresses))
        yield lambda: _next_event(subscription)


@contextmanager
def _subscribed(addresses):
    """Speaks NATS's text protocol, as its client needs the event loop that Playwright holds."""
    url = urlsplit(nats_url(addresses))
    hello = json.dumps({"user": url.username, "pass": url.password, "verbose": False})
    with socket.create_connection((url.hostname, url.port), SLOW_POLL_SECONDS) as connection:
        connection.sendall(f"CONNECT {hello}\r\nSUB signoff.*.events.> 1\r\nPING\r\n".encode())
        with connection.makefile("rb") as replies:
            if b"PONG\r\n" not in replies:
                raise ConnectionError("NATS did not confirm the subscription")
        yield connection


def _next_event(subscription):
    try:
        if subscription and subscription.recv(1):
            time.sleep(GATHER_SECONDS)
            subscription.recv(2**22)
            return
    except TimeoutError:
        return
    except OSError:
        pass  # A test has killed NATS.
    time.sleep(SLOW_POLL_SECONDS)
