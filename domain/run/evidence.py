"""When evidence goes stale, and whether a Run may be promoted on what it has."""

from collections.abc import Iterable
from typing import Literal

from domain.run.events import ApprovalCarried, EvidenceStaled, RunEvent, TreeRecorded
from domain.run.outcomes import Snapshot
from domain.run.state import Evidence, Run
from domain.values import Problem


def checks(run: Run) -> list[Evidence]:
    """The checks on the path last taken. One that a rework left behind no longer counts."""
    return [
        each
        for each in run.evidence.values()
        if each.made.type == "check" and not (each.stale and each.stale.cause == "graph")
    ]


def approval(run: Run) -> Evidence | None:
    """The last decision that a person made, if it approves the code as it is now."""
    decisions = [each for each in run.evidence.values() if each.made.type == "approval"]
    return next((each for each in decisions[-1:] if each.made.passed and not each.stale), None)


def blockers(run: Run) -> list[Problem]:
    """All that stands between a Run and its promotion, each with the way to mend it."""
    if run.ended:
        return [Problem(code="run_ended", message=f"The Run is {run.ended}.")]
    found = []
    if not run.finished:
        found.append(("flow_unfinished", f"The Flow is still at {run.cursor}. Let it finish."))
    elif run.unchanged:
        found.append(("no_changes", "The Run changed nothing. Stop it, or launch the task again."))
    for check in checks(run):
        if check.stale:
            found.append(("check_stale", f"{check.made.node} is stale. It runs again by itself."))
        elif not check.made.passed:
            found.append(("check_failed", f"{check.made.node} failed. Send the work back."))
    if not approval(run):
        found.append(("not_approved", "Nobody has approved this code. Answer its review."))
    return [Problem(code=code, message=message) for code, message in found]


def record_tree(run: Run, snapshot: Snapshot, *, merged: bool = False) -> list[RunEvent]:
    """Evidence about any other tree goes stale. An approval survives only a clean merge."""
    if run.snapshot and (run.snapshot.tree, run.snapshot.head) == (snapshot.tree, snapshot.head):
        return []
    events: list[RunEvent] = [TreeRecorded(snapshot=snapshot)]
    outdated = [
        node
        for node, each in run.evidence.items()
        if each.covers != snapshot.tree and not each.stale
    ]
    if merged and (approved := approval(run)) and approved.made.node in outdated:
        outdated.remove(approved.made.node)
        events.append(ApprovalCarried(node=approved.made.node, tree=snapshot.tree))
    reason = "the target branch was merged in" if merged else "the code changed"
    return events + stale(run, outdated, "code", reason)


def stale(
    run: Run, nodes: Iterable[str], cause: Literal["graph", "code"], reason: str
) -> list[RunEvent]:
    named = set(nodes)
    affected = tuple(
        node
        for node, each in run.evidence.items()
        if node in named and not (each.stale and each.stale.cause == "graph")
    )
    return [EvidenceStaled(nodes=affected, cause=cause, reason=reason)] if affected else []
