"""Asking for a promotion, and what comes of it."""

from domain.promotion import Method
from domain.refusals import Refusal
from domain.run import events as e
from domain.run import readiness
from domain.run.context import Context
from domain.run.evolve import after
from domain.run.jobs import outcomes as o
from domain.run.promotion.statement import statement
from domain.run.state import Run
from domain.values import Actor, Digest

PROMOTION = "promotion"


def promote(
    run: Run, by: Actor, method: Method | None, message: str, tree: str | None
) -> list[e.RunEvent]:
    """Asks for a promotion. `tree` is the tree that the person was looking at.

    Promoting a Run whose branch is already published updates that branch.
    """
    if run.promotion.requested or run.promotion.promoted:
        return []
    requested = e.PromotionRequested(by=by, method=method or run.method, message=message)
    if blockers := readiness.blockers(after(run, [requested])):
        advice = " ".join(each.message for each in blockers)
        raise Refusal(blockers[0].code, advice, blockers=[dict(each) for each in blockers])
    if tree and not run.tree.startswith(tree):
        advice = f"The Run's tree is now {run.tree[:7]}, not {tree[:7]}. Look at it again."
        raise Refusal("tree_changed", advice)
    return [requested]


def published(
    run: Run, context: Context, done: o.Published, commits: Digest | None
) -> list[e.RunEvent]:
    """Records that the branch was pushed, by a promotion or by a `publish` node."""
    promotion = None if run.attempt else run.promotion.requested
    node, attempt = (run.attempt.node, run.attempt.number) if run.attempt else (PROMOTION, 1)
    said = statement(run, "published", done.commit, done.tree, context.now) if promotion else None
    pushed = e.BranchPublished(commit=done.commit, tree=done.tree, pull=done.pull)
    return [
        pushed.but(promotion=promotion, statement=context.blobs.keep(said) if said else None),
        _commits(node, "pushed commits", done.tree, commits).but(attempt=attempt, outcome="pushed"),
    ]


def landed(run: Run, context: Context, done: o.Landed, commits: Digest | None) -> list[e.RunEvent]:
    """Records that the work has reached the target, with the statement that attests it."""
    as_approved = done.tree == run.tree
    outcome = "landed" if as_approved else "another tree landed"
    made = _commits(PROMOTION, "landed commits", done.tree, commits)
    said = context.blobs.keep(statement(run, "landed", done.commit, done.tree, context.now))
    return [
        made.but(outcome=outcome, passed=as_approved),
        e.RunPromoted(commit=done.commit, tree=done.tree, as_approved=as_approved, statement=said),
    ]


def _commits(node: str, name: str, tree: str, body: Digest | None) -> e.EvidenceRecorded:
    return e.EvidenceRecorded(
        node=node,
        attempt=1,
        type="commits",
        name=name,
        tree=tree,
        source="measured",
        outcome="",
        body=body,
        binding="none",
    )
