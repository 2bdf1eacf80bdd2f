"""A Run's connections in plain words, for the pages, the CLI and the audit report."""

from collections.abc import Sequence

from domain.network import Decision, Traffic

DECISIONS: dict[Decision, str] = {
    "listed": "Allowed by the project's list",
    "operator": "Allowed as a model provider or package index",
    "allowed": "Allowed on request",
    "denied": "Denied",
    "private": "Refused as a private address",
    "unanswered": "Refused while its request had no answer",
    "open": "The network was open, so connections were not recorded",
}
NONE_ON_RECORD = "No connection to any host is on record."


def amounts(traffic: Traffic) -> str:
    """A job reports its bytes when it ends, so a count of zero does not mean that none was sent."""
    count, plural = traffic.connections, "s" * (traffic.connections != 1)
    if not traffic.was_reached:
        return f"{count:,} attempt{plural}, nothing sent"
    sent = f"{traffic.bytes_sent:,} bytes sent" if traffic.bytes_sent else "no bytes counted so far"
    return f"{count:,} connection{plural}, {sent}"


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
