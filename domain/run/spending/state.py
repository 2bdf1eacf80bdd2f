"""What a Run has used so far, and the budgets and limits that people have raised."""

from dataclasses import dataclass, field, replace
from typing import assert_never

from domain.budget import Budget, Usage
from domain.limits import Resource
from domain.run import events as e
from domain.run.family.state import Family
from domain.run.jobs.outcomes import Parked
from domain.run.jobs.state import Job
from domain.run.parts import folds
from domain.values import without


@dataclass(frozen=True)
class RunSpending:
    usage: Usage = Usage()
    """The usage of all jobs that have ended, and of the Run's children."""
    attempt_usage: Usage = Usage()
    """The part of that usage which belongs to the current attempt."""
    unpriced: bool = False
    """Some agent's work came with no cost, so the sum is a lower bound."""
    billed: Usage = Usage()
    """What the Run's parent has been charged for it so far."""
    starved: bool = False
    """The Run has spent its share of its parent's budget."""
    costs: dict[str, float] = field(default_factory=dict)
    """The cost counted for each session. An agent reports its conversation's running total."""
    contexts: dict[str, int] = field(default_factory=dict)
    """How many tokens each session's conversation holds."""
    warnings: dict[str, e.BudgetWarned] = field(default_factory=dict)
    raised_budgets: dict[str, Budget] = field(default_factory=dict)
    raised_limits: dict[Resource, int] = field(default_factory=dict)

    def including(self, job: Job | None) -> Usage:
        return self.usage + job.usage if job else self.usage


Charge = e.JobEnded | e.ChildStarved | e.ChildEnded


@folds
def evolve(
    spending: RunSpending,
    event: e.SpendingEvent | e.AttemptStarted | Charge | e.RunEnded,
    job: Job | None,
    session: str | None,
    family: Family,
) -> RunSpending:
    match event:
        case e.AttemptStarted():
            return replace(spending, attempt_usage=Usage())
        case e.JobEnded():
            assert job
            spending = _charged(spending, job.usage)
            return _after_turn(spending, event, job, session) if session else spending
        case e.ChildStarved():
            return _charged(spending, event.usage)
        case e.ChildEnded():
            charged = _charged(spending, event.usage, to_attempt=family.planned(event))
            return replace(charged, unpriced=spending.unpriced or event.unpriced)
        case e.BudgetWarned():
            return replace(spending, warnings=spending.warnings | {event.spending.name: event})
        case e.BudgetRaised(spending=raised):
            earlier = spending.raised_budgets.get(raised.scope, Budget())
            budget = Budget(**{raised.measure: raised.limit}).over(earlier)
            spending = replace(spending, warnings=without(spending.warnings, raised.name))
            return _with_budget(spending, raised.scope, budget)
        case e.LimitRaised():
            limits = spending.raised_limits | {event.resource: event.limit}
            return replace(spending, raised_limits=limits)
        case e.ShareSpent():
            return replace(spending, starved=True, billed=spending.including(job))
        case e.ShareRenewed():
            return _with_budget(replace(spending, starved=False, warnings={}), "Run", event.limits)
        case e.RunPromoted() | e.RunConcluded() | e.RunStopped() | e.RunFailed():
            return replace(spending, starved=False)
        case _:
            assert_never(event)


def _charged(spending: RunSpending, used: Usage, *, to_attempt: bool = True) -> RunSpending:
    attempt_usage = spending.attempt_usage + used if to_attempt else spending.attempt_usage
    return replace(spending, usage=spending.usage + used, attempt_usage=attempt_usage)


def _after_turn(spending: RunSpending, end: e.JobEnded, job: Job, session: str) -> RunSpending:
    if cost := job.usage.cost_usd:
        costs = spending.costs | {session: spending.costs.get(session, 0) + cost}
        spending = replace(spending, costs=costs)
    if cost is None and job.work in ("agent", "ask") and not isinstance(end.outcome, Parked):
        spending = replace(spending, unpriced=True)
    if end.context_tokens:
        spending = replace(spending, contexts=spending.contexts | {session: end.context_tokens})
    return spending


def _with_budget(spending: RunSpending, scope: str, budget: Budget) -> RunSpending:
    return replace(spending, raised_budgets=spending.raised_budgets | {scope: budget})
