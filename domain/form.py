"""The fields of a form or a structured result, and whether some values fit them."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import JsonValue

from domain.values import Value

FieldType = Literal["string", "number", "boolean", "enum", "array", "object", "json"]
Values = dict[str, JsonValue]
Errors = dict[str, str]
"""By the path of the field, such as `owner.name`."""


class Field(Value):
    name: str
    label: str = ""
    type: FieldType = "string"
    required: bool = False
    default: JsonValue = None
    options: tuple[str, ...] = ()
    """An enum's values. On a string, they are suggestions."""
    fields: tuple["Field", ...] = ()
    items: "Field | None" = None
    whole: bool = False
    minimum: float | None = None
    maximum: float | None = None


def fit(
    fields: Sequence[Field], given: Mapping[str, JsonValue], *, closed: bool
) -> tuple[Values, Errors]:
    """Gives the values with their defaults. A `closed` form takes no others."""
    errors: Errors = {}
    return _fit_object(fields, given, "", errors, closed), errors


def describe(fields: Sequence[Field]) -> str:
    """In words that an agent can follow."""
    return (
        "{"
        + ", ".join(f'"{f.name}"{"" if f.required else "?"}: {_type_of(f)}' for f in fields)
        + "}"
    )


def _type_of(field: Field) -> str:
    if field.type == "enum":
        return " | ".join(f'"{option}"' for option in field.options)
    if field.items:
        return f"[{_type_of(field.items)}, …]"
    return describe(field.fields) if field.fields else field.type


def _fit_object(
    fields: Sequence[Field],
    given: Mapping[str, JsonValue],
    prefix: str,
    errors: Errors,
    closed: bool,
) -> Values:
    values = dict(given)
    for name in given.keys() - {field.name for field in fields} if closed else ():
        errors[prefix + name] = "There is no such field."
    for field in fields:
        value = given.get(field.name)
        if value is None or (isinstance(value, str) and not value.strip() and field.required):
            value = field.default
        if value is not None:
            values[field.name] = _fit_value(field, value, prefix + field.name, errors, closed)
        elif field.required:
            errors[prefix + field.name] = "This is required."
    return values


def _fit_value(
    field: Field, value: JsonValue, path: str, errors: Errors, closed: bool
) -> JsonValue:
    match field.type, value:
        case "object", dict() as given:
            return _fit_object(
                field.fields, given, f"{path}.", errors, closed and bool(field.fields)
            )
        case "array", list() as listed:
            item = field.items or Field(name="", type="json")
            return [
                _fit_value(item, each, f"{path}.{n}", errors, closed)
                for n, each in enumerate(listed)
            ]
        case ("json", _) | ("string", str()) | ("boolean", bool()):
            pass
        case "number", int() | float() as number if type(number) is int or (
            type(number) is float and math.isfinite(number)
        ):
            if field.whole and number % 1:
                errors[path] = "This must be a whole number."
            if field.minimum is not None and number < field.minimum:
                errors[path] = f"This must be at least {field.minimum:g}."
            if field.maximum is not None and number > field.maximum:
                errors[path] = f"This must be at most {field.maximum:g}."
        case "enum", _:
            if value not in field.options:
                errors[path] = f"Choose one of: {', '.join(field.options)}."
        case _:
            errors[path] = f"This must be {'an' if field.type[0] in 'ao' else 'a'} {field.type}."
    return value
