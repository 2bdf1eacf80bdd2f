"""A request's fields in a terminal."""

import json
from typing import Any

import typer

from domain.refusals import Invalid
from schemas.display import visible
from signoff.cli.output import progress

YES, NO = ("y", "yes", "true", "1"), ("n", "no", "false", "0")


def prompt_for(fields: list[Any]) -> dict[str, Any]:
    values = {}
    for field in fields:
        if field["type"] == "object" and field["fields"]:
            progress(f"{field['label']}:")
            value = (
                prompt_for(field["fields"])
                if field["required"] or typer.confirm("Fill it in?")
                else None
            )
        else:
            value = _prompt(field)
        if value is not None:
            values[field["name"]] = value
    return values


def typed(fields: list[Any], given: dict[str, str]) -> dict[str, Any]:
    """A name that is no field passes as it is, for the server to refuse."""
    known = {field["name"]: field for field in fields}
    return {
        name: _read(known[name], text) if name in known else text for name, text in given.items()
    }


def _prompt(field: Any) -> Any:
    hint = " / ".join(field["options"]) or {"boolean": "yes / no", "string": ""}.get(
        field["type"], field["type"]
    )
    default = "" if field["default"] is None else f" [{json.dumps(field['default'])}]"
    question = visible(field["label"] + (f" ({hint})" if hint else "") + default)
    while True:
        text = typer.prompt(question, default="", show_default=False).strip()
        try:
            if text or default or not field["required"]:
                return _read(field, text) if text else None
            progress("This is required.")
        except Invalid as fault:
            progress(fault.advice)


def _read(field: Any, text: str) -> Any:
    match field["type"]:
        case "enum" if text not in field["options"]:
            raise Invalid(
                "invalid_values", f"{field['name']}: Choose one of: {', '.join(field['options'])}."
            )
        case "string" | "enum":
            return text
        case "boolean" if text.lower() in (*YES, *NO):
            return text.lower() in YES
        case "array" if not text.startswith("["):
            item = field["items"] or {"name": field["name"], "type": "string"}
            return [_read(item, each.strip()) for each in text.split(",")]
    try:
        return json.loads(text)
    except ValueError:
        wanted = {"number": "a number", "boolean": "yes or no"}.get(field["type"], "JSON")
        raise Invalid("invalid_values", f"{field['name']}: This must be {wanted}.") from None
