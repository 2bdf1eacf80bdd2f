"""The messages of a dialog, and the turn that its agent is taking."""

from dataclasses import dataclass, replace
from typing import assert_never

from domain.run import events as e
from domain.run.flow.state import FlowProgress
from domain.run.parts import folds
from domain.values import Digest

LINES_KEPT = 100


@dataclass(frozen=True)
class Dialog:
    messages: int = 0
    delivered: int = 0
    """Messages are delivered in order. All up to this number have been."""
    waiting: tuple[e.MessageSaved, ...] = ()
    """The messages whose turn has not ended."""
    turn: e.TurnBegan | None = None
    idle: bool = False
    closed: bool = False
    partner: str | None = None
    """The name of the person who wrote last."""

    node: str | None = None
    session: str | None = None
    """The conversation that knows all that was said, up to the end of the last turn."""
    reply: Digest | None = None
    lines: tuple[e.Line, ...] = ()
    """The latest lines of the dialog, for an agent that cannot restore that conversation."""

    @property
    def current(self) -> e.MessageSaved | None:
        """The message that the present turn answers."""
        return self.waiting[0] if self.turn and self.turn.message else None


@folds
def evolve(dialog: Dialog, event: e.DialogEvent | e.NodeActed, progress: FlowProgress) -> Dialog:
    match event:
        case e.MessageSaved():
            saved = replace(dialog, messages=event.number, waiting=(*dialog.waiting, event))
            return replace(saved, idle=False, partner=event.by.name)
        case e.TurnBegan():
            return replace(dialog, turn=event)
        case e.MessageDelivered():
            return replace(dialog, delivered=event.number)
        case e.TurnEnded():
            return _turn_ended(dialog, event, progress)
        case e.MessageAwaited():
            return replace(dialog, idle=True)
        case e.DialogClosed():
            return replace(dialog, idle=False, closed=True)
        case e.DialogInherited():
            return replace(dialog, node=event.node, reply=event.reply, lines=event.lines)
        case e.NodeActed():
            return replace(dialog, closed=False) if event.node == dialog.node else dialog
        case _:
            assert_never(event)


def _turn_ended(dialog: Dialog, event: e.TurnEnded, progress: FlowProgress) -> Dialog:
    assert progress.attempt
    message = [(dialog.current.by.name, dialog.current.text)] if dialog.current else []
    feedback = [(f"Feedback from {each.source}", each.feedback) for each in progress.feedback]
    said = (*message, *feedback, ("You", event.reply))
    lines = [e.Line(by=by, text=text) for by, text in said if text]
    return replace(
        dialog,
        turn=None,
        waiting=dialog.waiting[len(message) :],
        node=progress.attempt.node,
        session=progress.attempt.session,
        reply=event.reply,
        lines=(*dialog.lines, *lines)[-LINES_KEPT:],
    )
