"""Checks that all data that one JSON Schema allowed keeps its meaning under another.

The check knows the schemas that pydantic generates. Where it cannot tell, as with a changed
pattern, it reports a break.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

Schema = dict[str, Any]

FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
CONTENTS = ("items", "additionalProperties", "propertyNames")
NO_CONSTRAINTS = ("$schema", "$defs", "default", "type", "properties", "required", "prefixItems")


def breaks(old: Schema, new: Schema) -> list[str]:
    """Describes each way in which data stored under `old` would be refused or misread by `new`."""
    return list(dict.fromkeys(_Place(old.get("$defs", {}), new.get("$defs", {})).fit(old, new)))


@dataclass(frozen=True)
class _Place:
    old_models: dict[str, Schema]
    new_models: dict[str, Schema]
    path: str = "data"
    within: tuple[tuple[Schema, Schema], ...] = ()
    """The pairs being compared further up, which stop the recursion if a model holds itself."""

    def fit(self, old: Schema, new: Schema) -> Iterator[str]:
        """Yields why an alternative of `old` fits none of `new`, by the one that comes nearest."""
        offered = list(_alternatives(new, self.new_models))
        for was in _alternatives(old, self.old_models):
            tries = [self._try(was, now) for now in offered if _is_of_sort(was, now)]
            what = repr(was["const"]) if "const" in was else was.get("type", "every value")
            yield from min(tries, key=len, default=[f"{self.path} no longer takes {what}"])

    def _try(self, old: Schema, new: Schema) -> list[str]:
        """Lists the breaks between two alternatives, unless they are already being compared."""
        if (old, new) in self.within:
            return []
        return list(replace(self, within=(*self.within, (old, new)))._fit_one(old, new))

    def _fit_one(self, old: Schema, new: Schema) -> Iterator[str]:
        for key, now in new.items():
            if key in CONTENTS and not isinstance(now, bool):
                was = old.get(key, True)
                if was is not False and not (key == "items" and "prefixItems" in old):
                    yield from self._at("[]").fit({} if was is True else was, now)
            elif key not in NO_CONSTRAINTS and not _is_no_tighter(key, old.get(key), now):
                yield f"{self.path} has a narrower {key}"
        places = old.get("prefixItems", [])
        rest = old.get("items", {})
        wanted = new.get("prefixItems", [new.get("items", {})] * len(places))
        for index, now in enumerate(wanted):
            yield from self._at(f"[{index}]").fit(places[index] if places[index:] else rest, now)
        yield from self._fit_fields(old, new)

    def _fit_fields(self, old: Schema, new: Schema) -> Iterator[str]:
        fields, required = new.get("properties", {}), old.get("required", ())
        for name in new.get("required", ()):
            if name not in required:
                yield f"{self.path}.{name} is newly required"
        for name, was in old.get("properties", {}).items():
            if (now := fields.get(name)) is None:
                yield f"{self.path}.{name} was removed or renamed"
                continue
            if "default" in was and now.get("default", was["default"]) != was["default"]:
                yield f"{self.path}.{name} has another default"
            yield from self._at(f".{name}").fit(was, now)

    def _at(self, step: str) -> "_Place":
        return replace(self, path=self.path + step)


def _alternatives(schema: Schema, models: dict[str, Schema]) -> Iterator[Schema]:
    """Yields a schema's alternatives, with one for each value of an enum.

    References are followed, so a class may be renamed.
    """
    for key in ("$ref", "anyOf", "oneOf", "enum"):
        if key in schema:
            rest = {name: value for name, value in schema.items() if name != key}
            if key == "$ref":
                parts = [models[schema[key].rpartition("/")[2]]]
            else:
                parts = [{"const": each} for each in schema[key]] if key == "enum" else schema[key]
            for part in parts:
                yield from _alternatives(part | rest, models)
            return
    yield schema


def _is_of_sort(old: Schema, new: Schema) -> bool:
    if "const" in new:
        return "const" in old and old["const"] == new["const"]
    types = old.get("type"), new.get("type")
    return types[1] in (None, types[0]) or types == ("integer", "number")


def _is_no_tighter(key: str, old: Any, new: Any) -> bool:
    if key in CONTENTS and new is True:
        return True
    if old is not None and key in FLOORS + CEILINGS:
        return bool(new <= old if key in FLOORS else new >= old)
    return bool(old == new)
