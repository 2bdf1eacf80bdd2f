"""The events of a dialog."""

from domain.values import Actor, Digest, Event, Value


class MessageSaved(Event):
    kind = "run.message_saved"
    number: int
    text: Digest
    by: Actor


class TurnBegan(Event):
    """Settles what the agent is told, however many jobs the turn then takes."""

    kind = "run.turn_began"
    message: int | None = None
    """With none, it is about the node's own prompt, or about feedback."""


class MessageDelivered(Event):
    """The agent has begun to act on it."""

    kind = "run.message_delivered"
    number: int


class TurnEnded(Event):
    kind = "run.turn_ended"
    reply: Digest | None = None


class MessageAwaited(Event):
    kind = "run.message_awaited"


class DialogClosed(Event):
    """The Flow goes on once the messages before this have had their turns."""

    kind = "run.dialog_closed"


class Line(Value):
    by: str
    text: Digest


class DialogInherited(Event):
    """The turns that the Run's origin had finished."""

    kind = "run.dialog_inherited"
    node: str
    reply: Digest | None
    lines: tuple[Line, ...]


DialogEvent = (
    MessageSaved | TurnBegan | MessageDelivered | TurnEnded | MessageAwaited | DialogClosed
    | DialogInherited
)  # fmt: skip
