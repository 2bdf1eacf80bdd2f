"""Messages to the librarian."""

from schemas.api.base import Body, Name, NonBlank


class NewMessage(Body):
    text: NonBlank
    runner: Name | None = None
    """By default, the runner of your last message, or else the one that a task would get."""
