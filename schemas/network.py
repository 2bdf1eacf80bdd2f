"""Hosts and connections in plain words, for the pages, the CLI and the audit report."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from domain.network import Decision, Destination, Network, Traffic, entries_of, leaves_the_boundary
from domain.values import shorten

DECISIONS: dict[Decision, str] = {
    "listed": "Allowed by the project's list",
    "operator": "Allowed as a model provider or package index",
    "allowed": "Allowed for this Run",
    "denied": "Denied",
    "private": "Refused as a private address",
    "unanswered": "Refused while its request had no answer",
    "open": "The network was open, so connections were not recorded",
}
"""A host that met several decisions is shown with the one that comes first here."""
NONE_ON_RECORD = "No connection to any host is on record."


@dataclass(frozen=True)
class HostSummary:
    total: Traffic
    """The connections that were let through or, if none was, those that were refused."""
    refused: int
    """The attempts that were refused, for a host that was also reached."""
    whose: str
    """Empty if only the Run itself tried the host."""

    @property
    def amounts(self) -> str:
        refused = f"; {self.refused:,} attempt{'s' * (self.refused != 1)} refused"
        return amounts(self.total) + refused * bool(self.refused)


def by_host(
    own: Sequence[Traffic], children: Sequence[Traffic] = (), earlier: Sequence[Traffic] = ()
) -> list[HostSummary]:
    """Sums up each host. The hosts that were reached come first, by the bytes sent."""
    sources = {"this Run": own, "a child": children, "an earlier Run": earlier}
    hosts: defaultdict[str, list[tuple[str, Traffic]]] = defaultdict(list)
    for source, rows in sources.items():
        for row in (each for each in rows if each.decision != "open"):
            hosts[row.host].append((source, row))
    return sorted(
        map(_summary, hosts.values()),
        key=lambda each: (not each.total.was_reached, -each.total.bytes_sent, each.total.host),
    )


def _summary(found: Sequence[tuple[str, Traffic]]) -> HostSummary:
    rows, sources = [row for _, row in found], list(dict.fromkeys(source for source, _ in found))
    final = min(rows, key=lambda row: list(DECISIONS).index(row.decision))
    alike = [row for row in rows if row.was_reached == final.was_reached]
    total = final.but(
        connections=sum(row.connections for row in alike),
        bytes_sent=sum(row.bytes_sent for row in alike),
        bytes_received=sum(row.bytes_received for row in alike),
    )
    refused = sum(row.connections for row in rows) - total.connections
    return HostSummary(total, refused, f"by {' and '.join(sources)}" * (sources != ["this Run"]))


def amounts(traffic: Traffic) -> str:
    """Describes how much traffic a host had.

    A job reports its bytes when it ends, so a count of zero does not mean that none was sent.
    """
    count, plural = traffic.connections, "s" * (traffic.connections != 1)
    if not traffic.was_reached:
        return f"{count:,} attempt{plural}, nothing sent"
    sent = f"{traffic.bytes_sent:,} bytes sent" if traffic.bytes_sent else "no bytes counted so far"
    return f"{count:,} connection{plural}, {sent}"


def is_service(entry: str) -> bool:
    return not Destination.parse(entry.removeprefix("*.")).is_web


def file_warning(network: Network | None) -> str | None:
    """Returns what a person must know before trusting a set-up file with this network."""
    if network == "open":
        return (
            "The repository's .signoff.yaml opens the network. The repository's commands and its "
            "agents can then reach any host, this machine's own services included, unrecorded."
        )
    private = leaves_the_boundary(network)
    if not (hosts := [each for each in entries_of(network) if each in private or is_service(each)]):
        return None
    return (
        "The repository's .signoff.yaml names private hosts or services, which its set-up and "
        f"tests can then reach unasked: {shorten(', '.join(hosts), 1000)}."
    )


def mistaken_for_host(*networks: Network | None) -> str | None:
    """Returns advice if `open` or `closed` is listed as a host.

    Call this only for a list that a person typed, because a stored one may hold a real host with
    such a name.
    """
    word = next((each for each in entries_of(*networks) if each in ("open", "closed")), None)
    return word and (
        f"{word!r} is a setting, not a host. Write `network: {word}` with no list, or use "
        f"`--network {word}`."
    )


def trial_notes(traffic: Sequence[Traffic]) -> list[str]:
    """Says which hosts a project's trial reached, and how to allow those that it was refused."""

    def hosts(*decisions: Decision) -> list[str]:
        return [each.host for each in traffic if each.decision in decisions]

    notes = []
    if new := hosts("allowed"):
        notes.append(f"The trial reached {', '.join(new)}, which the project now allows.")
    if known := hosts("listed", "operator"):
        notes.append(f"The trial reached {', '.join(known)}, which it was allowed already.")
    return notes + [
        f"The trial was refused {host}, which is or leads to a private address. An admin of the "
        f"installation can allow it in the project's settings, or with `signoff project set "
        f"--allow-host {host}`."
        for host in hosts("private")
    ]
