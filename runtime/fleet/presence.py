"""Which hosts are reporting now. The leader hears them, and the other servers hear the leader."""

import time
from collections.abc import Mapping

from schemas.host.queries import HostStatus

AWAY_SECONDS = 2.5


class Presence:
    def __init__(self) -> None:
        self._heard: dict[str, tuple[float, HostStatus]] = {}

    @property
    def present(self) -> Mapping[str, HostStatus]:
        since = time.monotonic() - AWAY_SECONDS
        return {name: sign for name, (at, sign) in self._heard.items() if at > since}

    def hear(self, signs: Mapping[str, HostStatus]) -> None:
        self._heard |= {name: (time.monotonic(), sign) for name, sign in signs.items()}
