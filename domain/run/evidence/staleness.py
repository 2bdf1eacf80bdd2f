"""When evidence goes stale."""

from collections.abc import Collection

from domain.run import readiness
from domain.run.events import EvidenceCarried, EvidenceStaled, RunEvent, TreeRecorded
from domain.run.state import Run


def record_tree(run: Run, seen: TreeRecorded, *, merged: bool = False) -> list[RunEvent]:
    """Records the worktree's new tree, and stales the evidence about any other tree.

    `merged` says that the tree is a conflict-free merge with the target. Approvals and judgments
    survive only that change.
    """

    tree = seen.snapshot.tree
    outdated = {
        key: each.made.binding
        for key, each in run.evidence.items()
        if each.made.binding != "none" and each.covers != tree and not each.stale
    }
    carried = tuple(key for key, binding in outdated.items() if merged and binding == "merge")
    staled = tuple(key for key in outdated if key not in carried)
    reason = "the target branch was merged in" if merged else "the code changed"
    events: list[RunEvent] = [seen]
    events += [EvidenceCarried(keys=carried, tree=tree)] if carried else []
    return events + ([EvidenceStaled(keys=staled, cause="code", reason=reason)] if staled else [])


def checked_in_the_worktree(run: Run) -> list[RunEvent]:
    """Stales the checks that release 0.1.0 ran, so that they run again before the Run lands."""
    needed = (each.made for each in readiness.required(run))
    keys = tuple(made.key for made in needed if made.ran_a_check and not made.in_clean_checkout)
    reason = "it did not run in a clean checkout"
    return [EvidenceStaled(keys=keys, cause="code", reason=reason)] if keys else []


def leave_behind(run: Run, nodes: Collection[str], reason: str) -> list[RunEvent]:
    """Stales the evidence of these nodes, because the Run has gone back to before them."""
    keys = tuple(each.made.key for each in run.evidence_on_path if each.made.node in nodes)
    return [EvidenceStaled(keys=keys, cause="graph", reason=reason)] if keys else []
