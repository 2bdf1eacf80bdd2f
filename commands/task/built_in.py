"""Scratch dialogs and standalone agents. Each is a task on a built-in Flow."""

from commands.connection import mask_of
from commands.ledger.transaction import Transaction
from commands.task.edits import create_task
from commands.task.launches import launch
from commands.task.schedules import set_schedule
from domain.values import shorten
from schemas.api.dialog import NewAgent, NewDialog
from schemas.api.task import NewTask
from schemas.flow.loading import AGENT_FLOW, SCRATCH_FLOW

TITLE_MAX = 72


def start_dialog(tx: Transaction, project: str, new: NewDialog) -> str:
    """Creates and launches a dialog's task, and returns the Run's id.

    The title is masked before it is shortened, since shortening first could leave half a secret.
    """
    first_line = mask_of(tx, project).text(new.text).strip().splitlines()[0]
    title = new.title or shorten(first_line, TITLE_MAX)
    choices = new.model_dump(exclude={"title", "text"})
    task = NewTask(title=title, prompt=new.text, flow=SCRATCH_FLOW, **choices)
    return launch(tx, create_task(tx, project, task))


def add_agent(tx: Transaction, project: str, new: NewAgent) -> str:
    """Creates the task of a standalone agent, and returns its id."""
    choices = new.model_dump(exclude={"name", "schedule"})
    task = NewTask(title=new.name, flow=AGENT_FLOW, triage="ready", **choices)
    id = create_task(tx, project, task)
    if new.schedule:
        set_schedule(tx, id, new.schedule)
    return id
