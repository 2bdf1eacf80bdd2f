"""How each part of a Run is given the events that concern it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, get_args

from domain.run.events import RunEvent

Part = TypeVar("Part")
Others = ParamSpec("Others")


def folds(
    evolve: Callable[Concatenate[Part, Any, Others], Part],
) -> Callable[Concatenate[Part, RunEvent, Others], Part]:
    """Lets a part's `evolve` be called with any event of the Run.

    The part handles the events in the annotation of its `event` parameter, and mypy checks that it
    handles all of them. Any other event leaves the part as it is.
    """
    kinds = frozenset(get_args(evolve.__annotations__["event"]))

    @wraps(evolve)
    def fold(part: Part, event: RunEvent, /, *others: Others.args, **named: Others.kwargs) -> Part:
        return evolve(part, event, *others, **named) if type(event) in kinds else part

    return fold
