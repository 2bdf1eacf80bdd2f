"""The parts of ACP's messages that Signoff reads. Unknown fields and values pass unharmed."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator
from pydantic.alias_generators import to_camel

from domain.action import Action, FileEdit
from domain.request import Option
from domain.values import shorten

DEPTH_MAX = 64


class Lenient(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class Error(Lenient):
    code: int = 0
    message: str = ""
    data: JsonValue = None


class Message(Lenient):
    id: int | str | None = None
    method: str | None = None
    params: dict[str, Any] | None = None
    result: Any = None
    error: Error | None = None


class Text(Lenient):
    text: str = ""


class Content(Lenient):
    type: str = ""
    content: Text = Text()
    path: str = ""
    old_text: str | None = None
    new_text: str | None = None


class Location(Lenient):
    path: str


class ToolCall(Lenient):
    tool_call_id: str
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    raw_input: JsonValue = None
    raw_output: JsonValue = None
    content: list[Content] | None = None
    locations: list[Location] | None = None

    @field_validator("raw_input")
    @classmethod
    def _shallow(cls, value: JsonValue) -> JsonValue:
        """What is nested much deeper cannot be read back from a report."""
        level: list[Any] = [value]
        for _ in range(DEPTH_MAX):
            inner = (
                each.values() if isinstance(each, dict) else each
                for each in level
                if isinstance(each, dict | list)
            )
            if not (level := [child for children in inner for child in children]):
                return value
        raise ValueError(f"it is nested more than {DEPTH_MAX} deep")

    def updated(self, update: "ToolCall") -> "ToolCall":
        """Agents spread one call over several messages, and none of them need hold it all."""
        given = {name: value for name, value in update if value not in (None, [], {})}
        if isinstance(self.raw_input, dict) and isinstance(update.raw_input, dict):
            given["raw_input"] = self.raw_input | update.raw_input
        return self.model_copy(update=given)

    @property
    def action(self) -> Action:
        diffs = (each for each in self.content or () if each.type == "diff")
        return Action(
            kind=self.kind or "other",
            title=self.title or "",
            input=self.raw_input,
            edits=tuple(FileEdit(path=d.path, old=d.old_text, new=d.new_text or "") for d in diffs),
            paths=tuple(location.path for location in self.locations or ()),
        )

    @property
    def output(self) -> str:
        texts = [each.content.text or each.path for each in self.content or ()]
        if any(texts) or self.raw_output is None:
            return "\n".join(texts)
        return self.raw_output if isinstance(self.raw_output, str) else json.dumps(self.raw_output)


class PermissionOption(Lenient):
    option_id: str = Field(max_length=500)
    name: str = ""
    kind: str = Field("other", max_length=50)

    @property
    def option(self) -> Option:
        return Option(
            id=self.option_id, kind=self.kind, label=shorten(self.name or self.option_id, 200)
        )


class PermissionRequest(Lenient):
    tool_call: ToolCall
    options: list[PermissionOption] = Field(min_length=1, max_length=12)


class Capabilities(Lenient):
    load_session: bool = False
    session_capabilities: dict[str, Any] = {}


class Greeting(Lenient):
    protocol_version: int
    agent_capabilities: Capabilities = Capabilities()


class ConfigOption(Lenient):
    id: str
    current_value: JsonValue = None


class Modes(Lenient):
    current_mode_id: str


class Session(Lenient):
    session_id: str = Field("", max_length=500)
    modes: Modes | None = None
    models: JsonValue = None
    config_options: list[ConfigOption] | None = None

    @property
    def settings(self) -> dict[str, JsonValue]:
        return {option.id: option.current_value for option in self.config_options or ()}


class Tokens(Lenient):
    input_tokens: int = Field(0, ge=0, lt=2**48)
    output_tokens: int = Field(0, ge=0, lt=2**48)
    cached_read_tokens: int | None = Field(None, ge=0, lt=2**48)
    cached_write_tokens: int | None = Field(None, ge=0, lt=2**48)


class TurnEnd(Lenient):
    stop_reason: str = Field(max_length=100)
    usage: Tokens | None = None


class Cost(Lenient):
    amount: float = Field(ge=0, allow_inf_nan=False)
    currency: str


class UsageUpdate(Lenient):
    used: int | None = Field(None, ge=0, lt=2**48)
    cost: Cost | None = None
