"""The approval modes, which set how often a Run asks a person."""

from typing import Literal, get_args

from domain.refusals import Refusal

Mode = Literal["work-along", "run-it-yourself", "contained", "hands-off", "autopilot"]
MODES: tuple[Mode, ...] = get_args(Mode)
"""The modes in order, from the one that asks most to the one that asks least."""
DEFAULT_MODE: Mode = "contained"
"""The mode of a new project."""


def within(mode: Mode, limit: Mode) -> Mode:
    """Returns `mode`, or `limit` if that is stricter."""
    return min(mode, limit, key=MODES.index)


def require_within(mode: Mode, limit: Mode) -> None:
    if within(mode, limit) != mode:
        advice = f"This project allows no mode beyond {limit}."
        raise Refusal("mode_not_allowed", f"{advice} An admin can raise its `--mode-limit`.")
