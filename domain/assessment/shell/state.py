"""What may be true of a shell at one point of a command."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce

from domain.assessment.placeholders import NUMBER, UNKNOWN, Unreadable, is_number

FOLDERS_MAX = 8
VARIABLES_MAX = 200


@dataclass(frozen=True)
class State:
    folders: frozenset[str]
    """Every folder that the shell may be in. The set is empty if this point cannot be reached."""
    variables: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.folders) > FOLDERS_MAX or len(self.variables) > VARIABLES_MAX:
            raise Unreadable("it has too many folders or variables to follow")

    def __or__(self, other: "State") -> "State":
        if not (self.folders and other.folders):
            return self if self.folders else other
        variables = {
            name: _either(self.variables.get(name, UNKNOWN), other.variables.get(name, UNKNOWN))
            for name in {*self.variables, *other.variables}
        }
        return State(self.folders | other.folders, variables)

    def setting(self, variables: Mapping[str, str]) -> "State":
        return State(self.folders, {**self.variables, **variables})


NOWHERE = State(frozenset())


@dataclass(frozen=True)
class Outcome:
    passed: State
    failed: State
    printed: str = UNKNOWN

    @property
    def state(self) -> State:
        return self.passed | self.failed


def any_of(outcomes: list[Outcome]) -> Outcome:
    return Outcome(
        reduce(State.__or__, (each.passed for each in outcomes)),
        reduce(State.__or__, (each.failed for each in outcomes)),
        reduce(_either, (each.printed for each in outcomes)),
    )


def _either(one: str, other: str) -> str:
    if one == other:
        return one
    return NUMBER if is_number(one) and is_number(other) else UNKNOWN
