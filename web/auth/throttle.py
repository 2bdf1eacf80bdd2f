"""Limits on wrong passwords. They are counted in memory, so a restart clears them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv6Address, IPv6Network
from math import ceil

from cachetools import TTLCache

from domain.account import Throttled, WrongPassword

WINDOW_SECONDS, COUNTERS_MAX = 15 * 60, 200_000
Limits = dict[tuple[str, ...], int]
"""The number of wrong passwords that each counter allows within the window."""


def for_stranger(name: str, address: str) -> Limits:
    """Returns the limits for an unknown browser.

    One address cannot use up an account's attempts.
    """
    origin = _network(address)
    return {("pair", name, origin): 5, ("name", name): 20, ("address", origin): 30}


def for_known(name: str, by: str) -> Limits:
    """Returns the limits for a caller who has signed in as `name` before.

    No stranger shares them.
    """
    return {(by, name): 10}


class Throttle:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._counted: TTLCache[tuple[str, ...], list[float]] = TTLCache(
            COUNTERS_MAX, WINDOW_SECONDS, clock
        )

    @contextmanager
    def attempt(self, limits: Limits) -> Iterator[None]:
        """Counts one attempt at a password, or refuses it if a limit is reached.

        The attempt counts from its start, so that parallel attempts are limited too. It is taken
        back unless the password was wrong.
        """
        now = self._clock()
        recent = {
            key: [at for at in self._counted.get(key, ()) if at > now - WINDOW_SECONDS]
            for key in limits
        }
        if full := [times[0] for key, times in recent.items() if len(times) >= limits[key]]:
            raise Throttled(seconds=ceil(max(full) + WINDOW_SECONDS - now))
        self._counted.update({key: [*times, now] for key, times in recent.items()})
        try:
            yield
        except Exception as error:
            if not isinstance(error, WrongPassword):
                self._take_back(limits, now)
            raise
        self._take_back(limits, now)

    def _take_back(self, limits: Limits, at: float) -> None:
        for key in limits:
            with suppress(KeyError, ValueError):
                self._counted[key].remove(at)
                if not self._counted[key]:
                    del self._counted[key]


def _network(address: str) -> str:
    """Returns the network to count an address under. One IPv6 customer has a whole /64."""
    try:
        six = IPv6Address(address)
    except ValueError:
        return address[:100]
    return str(six.ipv4_mapped or IPv6Network((int(six), 64), strict=False))
