"""Removes the worktree of a Run that ended long ago."""

from commands.ledger.writer import Ledger
from commands.run.recording import record
from domain.run.events import WorktreeKept, WorktreeRemoved
from domain.run.history import RUN
from schemas.host.queries import Clear, Cleared, Host


async def clear(ledger: Ledger, host: Host, run_id: str) -> None:
    """If we die after the host has removed it, asking again gives the same commit."""
    run = await ledger.execute(lambda tx: tx.get(RUN, run_id))
    if not run.ended or isinstance(run.cleared, WorktreeRemoved):
        return
    ours = run.snapshot.tree if run.snapshot and not run.has_handwork else None
    done = await host.ask(Clear(project=run.launch.project, run=run_id, tree=ours), Cleared)
    event = WorktreeKept(reason=done.kept) if done.kept else WorktreeRemoved(commit=done.commit)
    await ledger.execute(lambda tx: record(tx, run_id, [event]))
