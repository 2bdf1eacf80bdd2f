"""The way from a Run's branch to its target."""

from domain.values import Actor, Event, Problem


class PromotionRequested(Event):
    kind = "run.promotion_requested"
    by: Actor


class PromotionRefused(Event):
    kind = "run.promotion_refused"
    problem: Problem


class RunPromoted(Event):
    kind = "run.promoted"
    commit: str
    tree: str
