"""Holds what the agents heard against what people were told had been accepted."""

from collections import Counter
from dataclasses import dataclass, field

from tests.chaos.landings import Landing

VISIBLE_ENDS = {
    ("undelivered", "no_longer_pending"),
    ("withdrawn", "no_longer_pending"),
    ("outcome_unknown", "outcome_unknown"),
}
"""The states and codes that an unheard answer may have once its Run has finished."""
KILLED = {"agent_died": "agent", "agent_not_started": "agent", "host_died": "host"}


@dataclass(frozen=True)
class Answer:
    """No two answers to one action have the same option, so the pair names an answer."""

    action: str
    option: str
    state: str
    """Of the last request that carried it."""
    code: str | None = None
    reused: bool = False


@dataclass
class Facts:
    answers: list[Answer] = field(default_factory=list)
    hearings: list[tuple[str, str]] = field(default_factory=list)
    """Each action and option in the agents' records."""
    statuses: dict[str, str] = field(default_factory=dict)
    crashes: list[tuple[str, str]] = field(default_factory=list)
    """Each Run that had to be recovered, with the code of its problem."""
    kills: list[tuple[str, str | None]] = field(default_factory=list)
    """Each victim, with its Run if it was an agent."""
    promotion_kills: int = 0
    git_kills: list[str] = field(default_factory=list)
    """What git was in the middle of at each kill that was aimed at it."""
    landings: list[Landing] = field(default_factory=list)
    harm: list = field(default_factory=list)
    processes: list[str] = field(default_factory=list)


def faults(facts):
    heard = Counter(facts.hearings)
    accepted = {(each.action, each.option) for each in facts.answers}
    return {
        "answers lost": [
            each for each in _unheard(facts) if (each.state, each.code) not in VISIBLE_ENDS
        ],
        "answers applied twice": [each for each, count in heard.items() if count > 1],
        "answers applied to another action": [each for each in heard if each not in accepted],
        "Runs stuck": [each for each in facts.statuses.items() if each[1] != "done"],
        "Runs not merged exactly once": [
            each for each in facts.landings if each.merges != 1 or not each.has_its_file
        ],
        "Runs with several pull requests": [
            each for each in facts.landings if (each.pulls or 0) > 1
        ],
        "checkouts harmed": facts.harm,
        "crashes that no kill explains": _unexplained(facts),
        "processes left": facts.processes,
    }


def report(facts):
    unheard = _unheard(facts)
    reused = sum(each.reused for each in facts.answers if each not in unheard)
    lines = [
        f"{len(facts.kills)} kills: {_tally(victim for victim, _ in facts.kills)}",
        f"{len(facts.statuses)} Runs, recovered {len(facts.crashes)} times",
        f"{sum(bool(each.pulls) for each in facts.landings)} of them promoted by pull request",
        f"{facts.promotion_kills} of the kills came during promotions",
        f"{len(facts.git_kills)} more came during: {_tally(facts.git_kills)}",
        f"{len(facts.answers)} answers accepted",
        f"{len(facts.answers) - len(unheard)} heard, {reused} of them by a restored agent",
        f"{len(unheard)} not heard: {_tally(each.state for each in unheard)}",
    ]
    for name, found in faults(facts).items():
        lines += [f"{len(found)} {name}", *(f"    {each}" for each in found[:20])]
    return "\n".join(lines)


def _unheard(facts):
    heard = set(facts.hearings)
    return [each for each in facts.answers if (each.action, each.option) not in heard]


def _unexplained(facts):
    """Only the death of its agent or of the host may cost a Run its agent, and each only once."""
    crashes = Counter((run, KILLED.get(code, code)) for run, code in facts.crashes)
    kills = Counter(facts.kills)
    return [
        (run, cause)
        for (run, cause), count in crashes.items()
        if count > kills[cause, run if cause == "agent" else None]
    ]


def _tally(words):
    return ", ".join(f"{count} {word}" for word, count in sorted(Counter(words).items())) or "none"
