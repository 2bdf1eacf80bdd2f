"""Creating a task, and launching a Run of it."""

from commands.ledger.transaction import Transaction
from commands.project import flow_named
from commands.run.driver import advance
from commands.runner import runner_named
from domain.project import PROJECT, TaskNumbered
from domain.run.events import RunLaunched
from domain.run.state import RUN
from domain.task import TASK, Choices, TaskCreated, TaskLaunched
from domain.values import derived_id
from schemas.api import NewTask
from schemas.flow.loading import DEFAULT_FLOW
from schemas.flow.package import unpack


def create_task(tx: Transaction, project_id: str, new: NewTask) -> str:
    project = tx.get(PROJECT, project_id)
    if new.runner:
        runner_named(tx, new.runner)
    if new.flow:
        flow_named(tx, project, new.flow)
    id = derived_id(tx.cause.id, "task")
    created = TaskCreated(
        project=project_id,
        key=f"{project.prefix}-{project.tasks + 1}",
        title=new.title,
        prompt=tx.keep((new.prompt if new.prompt.strip() else new.title).encode()),
        choices=Choices(**new.model_dump(include=set(Choices.model_fields))),
    )
    tx.append(PROJECT, project_id, [TaskNumbered(task=id)])
    tx.append(TASK, id, [created])
    if new.launch:
        launch(tx, id)
    return id


def launch(tx: Transaction, task_id: str) -> str:
    task = tx.get(TASK, task_id)
    project = tx.get(PROJECT, task.project)
    flow_name = task.choices.flow or project.defaults.flow or DEFAULT_FLOW
    revision = flow_named(tx, project, flow_name)
    id, number = derived_id(tx.cause.id, "run"), len(task.runs) + 1
    launched = RunLaunched(
        id=id,
        project=task.project,
        repository=project.repository,
        task=task_id,
        key=task.key,
        number=number,
        title=task.title,
        prompt=task.prompt,
        flow_name=flow_name,
        flow=revision,
        entry=unpack(tx.blob(revision)).flow.entry,
        runner=runner_named(tx, task.choices.runner or project.defaults.runner),
        mode=task.choices.mode or "work-along",
        setup=project.defaults.setup,
        branch=f"signoff/{task.key.lower()}-run-{number}",
        target_branch=task.choices.target_branch or project.defaults.target_branch,
        at=tx.now,
    )
    tx.append(TASK, task_id, [TaskLaunched(run=id)])
    tx.append(RUN, id, [launched])
    advance(tx, id)
    return id
