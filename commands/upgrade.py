"""Brings what an earlier release stored in line with today's defaults. Safe to repeat."""

from collections.abc import Iterable

from commands.ledger.transaction import Transaction
from commands.run.reactions import skip_reactions
from domain.installation import INSTALLATION, THIS
from domain.project import PROJECT, DefaultsChanged
from domain.promotion import DEFAULT_METHOD
from domain.run.events import MethodChanged
from domain.run.evolve import RUN
from domain.task.state import TASK


def projects_on_old_default(tx: Transaction) -> list[str]:
    """Returns the projects that still have `merge`, which release 0.1.0 stored as its default."""
    ids = tx.get(INSTALLATION, THIS).projects.values()
    return [
        id
        for id in ids
        for project in tx.readable(PROJECT, [id])
        if project.defaults.promotion == "merge" and not project.has_changed_promotion
    ]


def follow_new_default(tx: Transaction, project: str, run_ids: Iterable[str]) -> None:
    """Moves a project and its live Runs to `squash`, unless a Run's task names a method."""
    if project not in projects_on_old_default(tx):
        return
    defaults = tx.get(PROJECT, project).defaults.but(promotion=DEFAULT_METHOD)
    tx.append(PROJECT, project, [DefaultsChanged(defaults=defaults)])
    for run in tx.readable(RUN, run_ids):
        if run.method == "merge" and not (run.ended or run.promotion.chosen_method):
            tasks = tx.readable(TASK, [run.launch.task])
            if not any(task.choices.promotion for task in tasks):
                tx.append(RUN, run.id, [MethodChanged(method=DEFAULT_METHOD)])
    skip_reactions(tx)
