"""Runners."""

from pydantic import Field

from domain.runner import RunnerConfig
from domain.values import Problem
from schemas.api.base import Body, View


class NewRunner(Body):
    config: RunnerConfig
    secrets: dict[str, str] = Field({}, max_length=50)
    """Environment variables that are stored encrypted and masked in transcripts."""
    check: bool = True


class RunnerView(View):
    name: str
    config: RunnerConfig
    paused: Problem | None
