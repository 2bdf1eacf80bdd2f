"""Counts a job's connections and bytes, by host and decision."""

from dataclasses import dataclass

from domain.network import Decision, Traffic
from runtime.host.journal import Journal
from schemas.host.orders import JobId
from schemas.host.reports import Connected

HOSTS_MAX = 500


@dataclass
class Counter:
    connections: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0

    def sent(self, size: int) -> None:
        self.bytes_sent += size

    def received(self, size: int) -> None:
        self.bytes_received += size


class Meter:
    def __init__(self, job: JobId, journal: Journal) -> None:
        self._job, self._journal = job, journal
        self._counters: dict[tuple[str, Decision], Counter] = {}
        self._hosts: set[str] = set()

    def has_room_for(self, host: str) -> bool:
        return host in self._hosts or len(self._hosts) < HOSTS_MAX

    def count(self, host: str, decision: Decision) -> Counter:
        """Counts a connection.

        A new host is journaled before a byte is sent, in case the host dies.
        """
        if (host, decision) not in self._counters:
            first = Traffic(host=host, decision=decision, connections=1)
            self._journal.report(Connected(job=self._job, traffic=(first,)))
            self._hosts.add(host)
        counter = self._counters.setdefault((host, decision), Counter())
        counter.connections += 1
        return counter

    @property
    def traffic(self) -> tuple[Traffic, ...]:
        return tuple(
            Traffic(host=host, decision=decision, **vars(counter))
            for (host, decision), counter in self._counters.items()
        )

    def report_totals(self) -> None:
        """Reports the job's traffic, less each host's first connection, which `count` reported."""
        if rest := tuple(each.but(connections=each.connections - 1) for each in self.traffic):
            self._journal.report(Connected(job=self._job, traffic=rest))
