"""The questions that people have put to a Run's agent, and its answers."""

from dataclasses import dataclass
from typing import assert_never

from domain.run import events as e
from domain.run.parts import folds


@dataclass(frozen=True)
class Exchange:
    asked: e.QuestionAsked
    reply: e.QuestionAnswered


@dataclass(frozen=True)
class AskAgent:
    pending: e.QuestionAsked | None = None
    """The question that the agent is answering now."""
    exchanges: tuple[Exchange, ...] = ()


@folds
def evolve(asked: AskAgent, event: e.AskAgentEvent) -> AskAgent:
    match event:
        case e.QuestionAsked():
            return AskAgent(event, asked.exchanges)
        case e.QuestionAnswered():
            assert asked.pending
            return AskAgent(None, (*asked.exchanges, Exchange(asked.pending, event)))
        case _:
            assert_never(event)
