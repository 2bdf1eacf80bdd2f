"""A study's state, and the rules for recording a verdict."""

from dataclasses import dataclass, field, replace
from typing import assert_never

from domain.refusals import Invalid, Refusal
from domain.study import events as e
from domain.values import Stream

LABELS = "ABCDEF"
STUDIES_MAX, COMMANDS_MAX, JUDGES_MAX, VERDICTS_MAX = 100, 4, 3, 50


@dataclass(frozen=True)
class Study:
    opened: e.StudyOpened
    frozen: dict[str, e.Exhibit] = field(default_factory=dict)
    assessments: dict[str, dict[int, str]] = field(default_factory=dict)
    """The id of the latest assessing Run, by candidate label and then by probe number."""
    verdicts: tuple[e.VerdictRecorded, ...] = ()
    verdict_is_older: bool = False
    """Whether a check or a judge was launched after the latest verdict."""

    @property
    def id(self) -> str:
        return study_id(self.opened.task, self.opened.number)

    @property
    def assessors(self) -> list[str]:
        return [run for each in self.assessments.values() for run in each.values()]

    @property
    def test(self) -> str:
        """The one test command that is run on every candidate."""
        if self.opened.test is not None:
            return self.opened.test
        prepared = [each for each in self.frozen.values() if each.origin]
        return max(prepared, key=lambda each: each.number).test if prepared else ""

    def assessor(self, label: str, probe: int) -> str:
        """Returns the Run that applies a probe to a candidate, or else an empty string."""
        return self.assessments.get(label, {}).get(probe, "")


def study_id(task: str, number: int) -> str:
    return f"{task}-{number}"


def require_frozen(study: Study) -> None:
    if not study.frozen:
        advice = "Its candidates are still at work. Wait for them, or freeze the study now."
        raise Refusal("study_not_frozen", advice)


def decide(
    study: Study, verdict: e.VerdictRecorded, supersedes: int, *, assessing: bool
) -> list[e.StudyEvent]:
    """Decides whether a verdict is recorded.

    A correction must name the verdict that it replaces, so nobody replaces one that they have not
    seen.
    """
    require_frozen(study)
    last, count = study.verdicts[-1] if study.verdicts else None, len(study.verdicts)
    if last and last.but(at=verdict.at) == verdict:
        return []
    if supersedes != count:
        stands = f"{last.by.name} recorded verdict {count}: {last.words}." if last else ""
        advice = f"{stands} To correct it, supersede {count}." if last else "There is none yet."
        raise Refusal("verdict_conflict", advice)
    if assessing:
        advice = "Checks or judges are still at work. Wait for them, or stop their Runs."
        raise Refusal("study_assessing", advice)
    if count >= VERDICTS_MAX:
        raise Refusal("too_many", f"A study has at most {VERDICTS_MAX} verdicts. Open another.")
    able = [label for label, each in study.frozen.items() if each.origin]
    if verdict.winner not in (able if verdict.outcome == "winner" else [None]):
        advice = f"A winner is one of: {', '.join(able) or 'none'}. No other verdict names one."
        raise Invalid("invalid_winner", advice)
    if last and not verdict.reason.strip():
        raise Invalid("reason_missing", "Say why the verdict is corrected.")
    return [verdict]


def evolve(study: Study | None, event: e.StudyEvent) -> Study:
    if isinstance(event, e.StudyOpened):
        return Study(opened=event)
    assert study
    match event:
        case e.CandidateFrozen():
            return replace(study, frozen=study.frozen | {event.label: event.exhibit})
        case e.AssessmentLaunched(label=label):
            runs = study.assessments.get(label, {}) | {event.probe: event.run}
            assessments = study.assessments | {label: runs}
            return replace(study, assessments=assessments, verdict_is_older=bool(study.verdicts))
        case e.VerdictRecorded():
            return replace(study, verdicts=(*study.verdicts, event), verdict_is_older=False)
        case _:
            assert_never(event)


STUDY = Stream("study", Study, evolve)
