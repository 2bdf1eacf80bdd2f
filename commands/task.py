"""Creating a task, and launching a Run of it."""

from commands import connection
from commands.ledger.transaction import Transaction
from commands.project import flow_named
from commands.run.driver import advance
from commands.runner import default_runner, runner_named
from domain.policy.modes import require_within, within
from domain.project import PROJECT, TaskNumbered, require_forge
from domain.refusals import Invalid, Refusal
from domain.run.events import Origin, RunLaunched
from domain.run.history import RUN
from domain.run.people import decisions
from domain.runner import NO_RUNNER
from domain.task import TASK, Choices, TaskCreated, TaskLaunched
from domain.values import Digest, derived_id
from schemas.api.task import NewTask
from schemas.flow.loading import DEFAULT_FLOW
from schemas.flow.package import unpack
from schemas.mask import Mask


def create_task(tx: Transaction, project_id: str, new: NewTask) -> str:
    project = tx.get(PROJECT, project_id)
    for runner in filter(None, (new.runner, *new.bindings.values())):
        runner_named(tx, runner)
    if new.flow:
        flow_named(tx, project, new.flow)
    require_within(new.mode or "work-along", project.defaults.mode_limit)
    id, mask = derived_id(tx.cause.id, "task"), Mask(connection.of_project(tx, project_id))
    created = TaskCreated(
        project=project_id,
        key=f"{project.prefix}-{project.tasks + 1}",
        title=mask.text(new.title),
        prompt=tx.keep(mask.text(new.prompt if new.prompt.strip() else new.title).encode()),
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
    revision = flow_named(tx, project, task.choices.flow or project.defaults.flow or DEFAULT_FLOW)
    launched = _pin(tx, task_id, revision)
    tx.append(TASK, task_id, [TaskLaunched(run=launched.id)])
    tx.append(RUN, launched.id, [launched])
    advance(tx, launched.id)
    return launched.id


def relaunch(tx: Transaction, run_id: str) -> str:
    """A new Run with an ended one's Flow and tree, from the node where that one ended."""
    old = tx.get(RUN, run_id)
    if not (old.can_be_relaunched and old.base and old.snapshot):
        advice = "Only a failed or stopped Run with a worktree can go on. Launch the task again."
        raise Refusal("not_relaunchable", advice)
    origin = Origin(run=old.id, base=old.base, snapshot=old.snapshot)
    launched = _pin(tx, old.launch.task, old.launch.flow)
    launched = launched.but(origin=origin, entry=old.cursor, target_branch=old.launch.target_branch)
    tx.append(TASK, launched.task, [TaskLaunched(run=launched.id)])
    tx.append(RUN, launched.id, [launched, *decisions.inherit(old)])
    advance(tx, launched.id)
    return launched.id


def _pin(tx: Transaction, task_id: str, revision: Digest) -> RunLaunched:
    task = tx.get(TASK, task_id)
    project, flow = tx.get(PROJECT, task.project), unpack(tx.blob(revision)).flow
    choices, defaults, number = task.choices, project.defaults, len(task.runs) + 1
    if flow.unenforceable:
        advice = f"Signoff cannot enforce these strict keys: {', '.join(flow.unenforceable)}."
        raise Refusal(
            "not_enforceable", f"{advice} Relax its `enforcement`, or remove the restriction."
        )
    require_within(choices.mode or "work-along", defaults.mode_limit)
    promotion = choices.promotion or defaults.promotion
    if flow.needs_a_forge or promotion == "pull_request":
        require_forge(project)
    if stray := sorted(choices.bindings.keys() - flow.slots):
        slots = ", ".join(sorted(flow.slots)) or "none"
        raise Invalid("slot_not_found", f"{flow.name} has no slot {stray[0]!r}. It has: {slots}.")
    bound = {
        slot: name
        for slot, name in (defaults.bindings | choices.bindings).items()
        if slot in flow.slots
    }
    runners = {slot: runner_named(tx, name) for slot, name in bound.items() if name}
    named = choices.runner or defaults.runner
    usual = runner_named(tx, named) if named or flow.needs_an_agent else default_runner(tx)
    return RunLaunched(
        id=derived_id(tx.cause.id, "run"),
        project=task.project,
        project_name=project.name,
        repository=project.repository,
        task=task_id,
        key=task.key,
        number=number,
        title=task.title,
        prompt=task.prompt,
        flow_name=flow.name,
        flow=revision,
        entry=flow.entry,
        demands=flow.demands,
        export=flow.export,
        runners=runners | {"": usual or NO_RUNNER},
        mode=choices.mode or within(defaults.mode, defaults.mode_limit),
        sockets=defaults.sockets,
        setup=defaults.setup,
        detected=defaults.detected,
        budgets={
            "run": choices.run_budget.over(defaults.run_budget),
            "task": choices.task_budget.over(defaults.task_budget),
        },
        env=dict(tx.limits.flow_env),
        branch=f"signoff/{task.key.lower()}-run-{number}",
        target_branch=choices.target_branch or defaults.target_branch,
        promotion=promotion,
        at=tx.now,
    )
