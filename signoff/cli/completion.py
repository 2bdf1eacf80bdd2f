"""Shell completion. If the server cannot be reached, the Tab key offers nothing."""

from domain.refusals import Refusal
from signoff import api
from signoff.client import Client, Model, Reply

TIMEOUT_SECONDS = 2
Offers = list[tuple[str, str]]
"""Each word to offer, with a note that a shell may show beside it."""


def runs() -> Offers:
    """Offers each task's key, with the status of its latest Run."""
    oldest_first = reversed(first_page("/runs", api.RunSummary))
    return list({run.key: run.status for run in oldest_first}.items())


def tasks() -> Offers:
    ids = [each.id for each in first_page("/projects", api.ProjectView)]
    found = (task for id in ids for task in first_page(f"/projects/{id}/tasks", api.TaskSummary))
    return [(task.key, task.lane) for task in found]


def requests() -> Offers:
    found = first_page("/inbox", api.RequestView)
    return [(each.id[:8], f"{each.key} {each.kind}") for each in found]


def projects() -> list[str]:
    return [each.name for each in first_page("/projects", api.ProjectView)]


def runners() -> list[str]:
    return [each.name for each in first_page("/runners", api.RunnerView)]


def first_page(path: str, item: type[Model]) -> list[Reply[Model]]:
    try:
        return Client.connect(TIMEOUT_SECONDS).first_page(path, item)
    except (Refusal, OSError):
        return []
