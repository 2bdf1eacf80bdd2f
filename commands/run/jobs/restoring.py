"""What a restore means for a Run. The original may have gone on after the backup was taken."""

from dataclasses import replace

from commands.ledger.transaction import Transaction
from commands.run.jobs.reports import cut_job
from commands.run.reactions import skip_reactions
from commands.run.recording import record, record_job_request, tracked
from domain.request.events import RequestEnded
from domain.run.events import AgentWoken, PromotionRefused, WorktreeLost, WorktreeRemoved
from domain.run.evolve import RUN
from domain.run.jobs.outcomes import Crashed, Snapshot
from domain.run.phase import status
from domain.run.requests import human_requests
from domain.values import Problem, Value

RESTORED = Problem(
    code="restored",
    message="Signoff was restored from a backup, and the original may have gone on with this.",
)
VOID = RequestEnded(
    ending="outcome_unknown",
    reason="It was asked before a backup. The original may have gone on with it, so it is void.",
    maybe_allowed=True,
)


class Unfinished(Value):
    """A worktree as the backup found it, a moment after it had read the ledger."""

    base: str
    snapshot: Snapshot


def cut_loose(tx: Transaction, run_id: str, found: Unfinished | None) -> bool:
    """Voids the Run's pending answers, and says whether the Run was under way.

    No reaction follows, because no Run may move until every Run has been cut loose.
    """
    run = tx.get(RUN, run_id)
    workspace = run.workspace
    is_gone = workspace.lost or isinstance(workspace.cleared, WorktreeRemoved)
    if workspace.prepared and not is_gone:
        held = found.snapshot if found and found.base == run.base.commit else run.snapshot
        record(tx, run_id, [WorktreeLost(snapshot=held)])
    is_landing = run.job and run.job.work == "land"  # That job's end refuses the promotion.
    if run.promotion.requested and not is_landing:
        record(tx, run_id, [PromotionRefused(problem=RESTORED)])
    for id, request in tracked(tx, run).items():
        if request.in_inbox and (request.answer or request.kind.grants_access):
            record_job_request(tx, id, [VOID])
    run = tx.get(RUN, run_id)
    if run.jobs.parked and not run.requests.open_permissions:
        run = record(tx, run_id, [AgentWoken()])
    own = status(replace(run, family=replace(run.family, asked_below={})))
    is_idle = not (run.job or run.promotion.proposed)
    if would_go_on := is_idle and own in ("pending", "running", "waiting"):
        record(tx, run_id, [human_requests.cut_off(run, RESTORED)])
    skip_reactions(tx)
    return would_go_on or bool(run.job)


def crash(tx: Transaction, run_id: str) -> None:
    """Ends the Run's job as a host's death would, with the tree that the backup found."""
    run = tx.get(RUN, run_id)
    if run.job:
        cut_job(tx, run_id, Crashed(problem=RESTORED), run.workspace.lost)
