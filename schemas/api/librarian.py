"""The librarian."""

from typing import Annotated

from pydantic import AfterValidator

from schemas.api.base import Body, Name, Text, not_blank


class NewMessage(Body):
    text: Annotated[Text, AfterValidator(not_blank)]
    runner: Name | None = None
    """By default, that of your last message, or else the one that a task would get."""
