"""Moves the target branch to the approved tree, and to nothing else."""

from domain.refusals import Refusal
from domain.run.outcomes import Landed, Snapshot, TargetMerged
from runtime.host.git.origin import Origin
from runtime.host.git.worktree import Worktree
from schemas.host.orders import Land


def land(worktree: Worktree, snapshot: Snapshot, order: Land) -> Landed | TargetMerged:
    """The commit is noted before the target moves, so a repeat after a crash finds it there."""
    mirror, origin, branch = worktree.mirror, Origin(order.repository), order.target_branch
    ref = f"refs/signoff/{worktree.run}/landing"
    mirror.fetch(origin)
    tip = mirror.tip(branch)
    if (earlier := mirror.find(ref)) and mirror.contains(tip.commit, earlier):
        return Landed(commit=earlier, tree=mirror.find(f"{earlier}^{{tree}}"))
    if snapshot.tree != order.tree:
        advice = "The worktree changed after it was approved. It is checked and reviewed again."
        raise Refusal("tree_changed", advice)
    author = origin.identity(mirror.path)
    commit = snapshot.head
    if mirror.find(f"{commit}^{{tree}}") != order.tree:
        commit = mirror.commit(order.tree, [snapshot.head], order.message, author)
    if tip == order.base:
        mirror.keep(ref, commit)
        origin.move_target(mirror.path, ref, commit, branch)
        return Landed(commit=commit, tree=order.tree)
    if not mirror.contains(tip.commit, order.base.commit):
        advice = (
            f"{branch} was rewritten, and no longer holds this Run's base. Launch the task again."
        )
        raise Refusal("target_rewritten", advice)
    tree = mirror.merge(tip.commit, commit)
    merge = mirror.commit(tree, [tip.commit, commit], f"Merge: {order.message}", author)
    mirror.keep(f"refs/signoff/{worktree.run}/merges/{merge}", merge)
    worktree.restore_later(merge, merge, base=tip.commit)
    return TargetMerged(base=tip, tree=tree)
