"""What a row finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from time import perf_counter


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool | None:
        """None if it has no target."""
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least


def percentile(samples: Sequence[float], rank: int) -> float:
    """By nearest rank, so it is always one of the samples."""
    return sorted(samples)[ceil(len(samples) * rank / 100) - 1]


def milliseconds(action: Callable[..., object], *arguments: object) -> float:
    began = perf_counter()
    action(*arguments)
    return (perf_counter() - began) * 1000


def scaled(full: int, size: float, least: int = 1) -> int:
    return max(least, round(full * size))
