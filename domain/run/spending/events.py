"""The events of a Run's budgets and limits."""

from domain.budget import Budget, Spending, Usage
from domain.limits import Resource
from domain.values import Event


class BudgetWarned(Event):
    kind = "run.budget_warned"
    spending: Spending


class BudgetRaised(Event):
    kind = "run.budget_raised"
    spending: Spending


class LimitRaised(Event):
    """A person raised a limit of memory, processes or disk, for this Run and its children."""

    kind = "run.limit_raised"
    resource: Resource
    limit: int


class ShareSpent(Event):
    """The Run waits for its parent to give it more of the budget."""

    kind = "run.share_spent"
    usage: Usage
    """The usage for which the Run's parent had not been charged yet."""


class ShareRenewed(Event):
    """The Run got a new share of its parent's budget.

    This is the child's side of `ChildToppedUp`.
    """

    kind = "run.share_renewed"
    limits: Budget


SpendingEvent = BudgetWarned | BudgetRaised | LimitRaised | ShareSpent | ShareRenewed
