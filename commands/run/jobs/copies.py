"""Which commits and trees of other Runs a job needs. A Run's store gets these and no others."""

from collections.abc import Iterator

from commands.ledger.transaction import Transaction
from domain.run.evolve import RUN
from domain.run.state import Run
from schemas.host.orders import Compare, Prepare, Prompt, Restore, Task


def copies_for(tx: Transaction, run: Run, work: Task) -> Iterator[tuple[str, str]]:
    """Yields the id of another Run and the id of a git object to copy from its store."""
    match work:
        case Prepare(origin=origin) if origin:
            # The tree, not the snapshot's commit: a study hides a candidate's commits from a judge.
            names = (origin.base.commit, origin.snapshot.head, origin.snapshot.tree)
            yield from ((origin.run, name) for name in dict.fromkeys(names))
        case Restore(commit=inherited) | Compare(old=inherited):
            yield from ((earlier, inherited) for earlier in _continued_runs(tx, run))
        case Prompt() if run.attempt:
            ends = (child.end for child in run.family.children.values() if child.end)
            yield from ((end.run, end.changes[1]) for end in ends if end.run and end.changes)


def _continued_runs(tx: Transaction, run: Run) -> Iterator[str]:
    """A relaunched Run inherits checkpoints from the Run before it, and from those before that."""
    if (origin := run.launch.origin) and not run.launch.parent:
        yield origin.run
        for earlier in tx.readable(RUN, [origin.run]):
            yield from _continued_runs(tx, earlier)
