"""Validates a part of a file, and tells a misspelt key from one that is merely unused."""

from typing import Any, TypeVar, get_args

from schemas.flow.file import Section
from schemas.yaml_file import Document, Place, suggestion

S = TypeVar("S", bound=Section)
SURELY_MISSPELT = 0.8


def read_section(document: Document, model: type[S], data: Any, place: Place = ()) -> S | None:
    _check_keys(document, model, data, place)
    return document.validate(model, data, place)


def _check_keys(document: Document, model: type[Section], data: Any, place: Place) -> None:
    if not isinstance(data, dict):
        return
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    left_out = {name for name in fields if name not in data}
    for key, value in data.items():
        if key not in fields:
            absent = set() if key in model.unused else left_out
            if hint := suggestion(str(key), absent, SURELY_MISSPELT):
                document.error((*place, key), f"unknown key {key!r}.{hint}")
            else:
                hint = suggestion(str(key), absent)
                document.warn((*place, key), f"Signoff does not use {key!r}.{hint}")
        elif inner := _section_in(fields[key].annotation):
            for step, each in _entries(value, is_mapping=key in ("transitions", "sessions")):
                _check_keys(document, inner, each, (*place, key, *step))


def _entries(value: Any, *, is_mapping: bool) -> list[tuple[Place, Any]]:
    if isinstance(value, list):
        return [((index,), each) for index, each in enumerate(value)]
    if is_mapping and isinstance(value, dict):
        return [((key,), each) for key, each in value.items()]
    return [((), value)]


def _section_in(annotation: Any) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
