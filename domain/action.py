"""A tool call that an agent makes, or asks to make."""

import json
import shlex
from collections.abc import Mapping

from pydantic import JsonValue

from domain.values import Value

Input = Mapping[str, JsonValue]


class FileEdit(Value):
    path: str
    old: str | None = None
    new: str = ""


class Action(Value):
    """One tool call, merged from all the updates that the agent has sent about it."""

    kind: str = "other"
    title: str = ""
    input: JsonValue = None
    edits: tuple[FileEdit, ...] = ()
    paths: tuple[str, ...] = ()

    @property
    def canonical(self) -> bytes:
        """The action as JSON with sorted keys, so that equal actions have equal digests."""
        return json.dumps(self.model_dump(mode="json"), sort_keys=True).encode()

    @property
    def arguments(self) -> Input:
        """The tool's input if that is an object, and otherwise nothing."""
        return self.input if isinstance(self.input, dict) else {}

    @property
    def command(self) -> str | None:
        """The shell command, if any.

        Agents send it as a string, as an argv or only as the title.
        """
        given = self.arguments.get("command")
        if isinstance(given, list) and given and all(isinstance(word, str) for word in given):
            return shlex.join(map(str, given))
        if self.kind == "execute" and not self.input:
            return self.title
        return given if isinstance(given, str) else None
