"""Warnings about a job that is still running. A notice closes if the job recovers."""

from collections.abc import Collection
from typing import get_args

from domain.run.events import Notice, RunHalted
from domain.run.requests import human_requests
from domain.run.state import Run
from domain.values import Problem

NOTICES: tuple[Notice, ...] = get_args(Notice)
GO_ON = {"resume": "Let it go on", "interrupt": "Interrupt it"}
WORDS: dict[Notice, tuple[str, str, dict[str, str]]] = {
    "host_pressure": (
        "The host has paused this Run",
        "The host's journal is nearly full, so it has stopped reading this agent's output. Nothing "
        "is lost, and the Run continues by itself when the backlog drains. If this lasts, check "
        "the free space on the host's disk.",
        {"resume": "Resume as it is"},
    ),
    "agent_silent": (
        "The agent has fallen silent",
        "It has sent nothing for a long time, and is not waiting for a person. It may be in a "
        "long command, or stuck.",
        GO_ON,
    ),
    "agent_repeating": (
        "The agent keeps repeating one call",
        "It has made the same call several times in a row, and may be in a loop.",
        GO_ON,
    ),
}


def has_passed(run: Run, troubles: Collection[Notice]) -> bool:
    """Whether the Run has a notice open whose trouble has ended."""
    return bool(run.halt and run.halt.reason in NOTICES and run.halt.reason not in troubles)


def raise_one(run: Run, troubles: Collection[Notice]) -> list[RunHalted]:
    """Opens a notice for the first trouble that no person has dismissed for this job."""
    if not run.job or run.job.ending or run.halt:
        return []
    for notice in troubles:
        if notice not in run.job.notices:
            title, message, labels = WORDS[notice]
            problem = Problem(code=notice, message=message)
            return [human_requests.escalation(run, notice, title, problem, labels)]
    return []
