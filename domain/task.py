"""A wanted outcome. It keeps all its Runs."""

from typing import assert_never

from domain.budget import Budget
from domain.policy.modes import Mode
from domain.promotion import Method
from domain.values import Digest, Event, Stream, Value


class Choices(Value):
    """What a task sets for itself. `None` inherits the project's default at each launch."""

    flow: str | None = None
    runner: str | None = None
    mode: Mode | None = None
    target_branch: str | None = None
    promotion: Method | None = None
    bindings: dict[str, str] = {}
    run_budget: Budget = Budget()
    task_budget: Budget = Budget()


class TaskCreated(Event):
    kind = "task.created"
    project: str
    key: str
    title: str
    prompt: Digest
    choices: Choices


class TaskLaunched(Event):
    kind = "task.launched"
    run: str


TaskEvent = TaskCreated | TaskLaunched


class Task(Value):
    project: str
    key: str
    title: str
    prompt: Digest
    choices: Choices
    runs: tuple[str, ...] = ()


def evolve(task: Task | None, event: TaskEvent) -> Task:
    match event:
        case TaskCreated():
            assert task is None
            return Task(**dict(event))
        case TaskLaunched():
            assert task
            return task.but(runs=(*task.runs, event.run))
        case _:
            assert_never(event)


TASK = Stream("task", Task, evolve)
