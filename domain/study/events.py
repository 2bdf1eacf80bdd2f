"""What happens in a study."""

from datetime import datetime
from typing import Literal

from domain.budget import Usage
from domain.run.events import Origin
from domain.run.evidence.events import Source
from domain.run.phase import Status
from domain.runner import RunnerConfig
from domain.values import Actor, Digest, Event, Value

Outcome = Literal["winner", "tie", "inconclusive"]


class Probe(Value):
    """A check or a judge. Every candidate meets each one."""

    type: Literal["tests", "command", "judge"]
    name: str
    """The command, or the judge's runner and model."""
    runner: RunnerConfig | None = None


class Finding(Value):
    """A piece of a candidate's own evidence."""

    name: str
    outcome: str
    passed: bool
    stale: bool
    source: Source
    body: Digest | None = None


class Exhibit(Value):
    """A candidate's Run at one moment."""

    number: int
    flow: str
    runner: str
    model: str | None
    status: Status
    at_rest: bool
    origin: Origin | None
    """With none, it had no worktree yet."""
    diff: Digest | None
    evidence: tuple[Finding, ...]
    usage: Usage
    cost_is_partial: bool = False
    """Some of its agents reported no cost."""
    title: str = ""
    prompt: Digest
    test: str = ""
    """The test command that it was launched with."""
    giveaways: tuple[str, ...] = ()
    """Names of its runners and models that it wrote into its own changes."""


class StudyOpened(Event):
    kind = "study.opened"
    task: str
    number: int
    candidates: dict[str, str]
    """Runs by their labels, whose order says nothing of them."""
    probes: tuple[Probe, ...]
    criteria: str
    test: str | None = None
    """The project's test command. With none, its settings leave that to the repository."""
    by: Actor
    at: datetime


class CandidateFrozen(Event):
    """All of a study's candidates are frozen in one append."""

    kind = "study.candidate_frozen"
    label: str
    exhibit: Exhibit


class AssessmentLaunched(Event):
    """It replaces an earlier one of that candidate and probe, which gave no result."""

    kind = "study.assessment_launched"
    label: str
    probe: int
    run: str


class VerdictRecorded(Event):
    """It supersedes the one before."""

    kind = "study.verdict_recorded"
    outcome: Outcome
    winner: str | None
    reason: str
    by: Actor
    at: datetime

    @property
    def words(self) -> str:
        return {"winner": f"{self.winner} wins", "tie": "A tie"}.get(self.outcome, "Inconclusive")


StudyEvent = StudyOpened | CandidateFrozen | AssessmentLaunched | VerdictRecorded
