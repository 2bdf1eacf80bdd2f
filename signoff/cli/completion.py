"""What the Tab key offers. With no server in reach, it offers nothing."""

from typing import Any

from domain.refusals import Refusal
from signoff.client import Client

SECONDS = 2
Offers = list[tuple[str, str]]
"""Each word, with what a shell may show beside it."""


def runs() -> Offers:
    return [(run["key"], run["status"]) for run in _by_key(_items("/runs"))]


def tasks() -> Offers:
    found = (
        task for each in _items("/projects") for task in _items(f"/projects/{each['id']}/tasks")
    )
    return [(task["key"], task["lane"]) for task in found]


def requests() -> Offers:
    return [(each["id"][:8], f"{each['key']} {each['kind']}") for each in _items("/inbox")]


def projects() -> list[str]:
    return [each["name"] for each in _items("/projects")]


def runners() -> list[str]:
    return [each["name"] for each in _items("/runners")]


def _by_key(newest_first: list[Any]) -> list[Any]:
    return list({run["key"]: run for run in reversed(newest_first)}.values())


def _items(path: str) -> list[Any]:
    try:
        return list(Client.connect(SECONDS).get(path)["items"])
    except (Refusal, OSError):
        return []
