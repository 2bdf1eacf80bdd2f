"""Reads a YAML file that a person wrote, and points at the line of each mistake."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, events
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError

from domain.refusals import Invalid

BYTES_MAX = 256 * 1024
DEPTH_MAX = 40
VALUES_MAX = 20_000
SUGGESTIONS_MAX = 20

Place = Sequence[str | int]
M = TypeVar("M", bound=BaseModel)


class Finding(BaseModel, frozen=True):
    file: str
    line: int
    severity: Literal["error", "warning"]
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.severity}: {self.message}"


@dataclass
class Document:
    """A parsed file, with the errors and warnings that have been found in it."""

    name: str
    data: Any = None
    _found: dict[Finding, None] = field(default_factory=dict)
    _suggestions: int = 0

    @classmethod
    def read(cls, name: str, source: str | bytes) -> "Document":
        document, language = cls(name), "JSON" if name.endswith(".json") else "YAML"
        try:
            _refuse_excess(source)
            document.data = _whole_characters(YAML().load(source))
        except (YAMLError, ValueError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or str(error)
            if problem.startswith("found undefined alias"):
                problem += ". If it is text that begins with *, put it in quotes."
            document._add(mark.line + 1 if mark else 1, "error", f"not valid {language}: {problem}")
        return document

    @property
    def findings(self) -> list[Finding]:
        return sorted(self._found, key=lambda each: (each.file != self.name, each.line))

    @property
    def broken(self) -> bool:
        return any(finding.severity == "error" for finding in self._found)

    def error(self, place: Place, message: str) -> None:
        self._add(self._line(place), "error", message)

    def warn(self, place: Place, message: str) -> None:
        self._add(self._line(place), "warning", message)

    def include(self, other: "Document") -> None:
        self._found |= other._found

    def suggestion(self, word: str, known: Iterable[str]) -> str:
        """Suggests one of the file's own names.

        Each suggestion searches all the names, so only the first few mistakes get one.
        """
        self._suggestions += 1
        return suggestion(word, known) if self._suggestions <= SUGGESTIONS_MAX else ""

    def validate(self, model: type[M], data: Any, place: Place = ()) -> M | None:
        try:
            return model.model_validate(data)
        except ValidationError as invalid:
            for error in invalid.errors():
                where = (*place, *error["loc"])
                name = ".".join(str(part) for part in error["loc"]) or "the file"
                message = error["msg"].removeprefix("Value error, ")
                if error["type"] == "literal_error" and isinstance(error["input"], str):
                    known = re.findall("'(.*?)'", error["ctx"]["expected"])
                    message += f", not {error['input']!r:.80}.{suggestion(error['input'], known)}"
                if error["type"] == "model_type":
                    message = "must be a mapping of keys to values"
                self.error(where, f"{name}: {message}")
            return None

    def refuse_if_broken(self, code: str) -> None:
        if self.broken:
            errors = "\n".join(str(each) for each in self.findings if each.severity == "error")
            raise Invalid(code, errors, findings=[dict(each) for each in self.findings])

    def _add(self, line: int, severity: Literal["error", "warning"], message: str) -> None:
        self._found[Finding(file=self.name, line=line, severity=severity, message=message)] = None

    def _line(self, place: Place) -> int:
        line, value = 0, self.data
        for step in place:
            if not isinstance(value, CommentedMap | CommentedSeq):
                break
            if (position := (value.lc.data or {}).get(step)) is None:
                break
            line, value = position[0], value[step]
        return line + 1


def suggestion(word: str, known: Iterable[str], likeness: float = 0.7) -> str:
    lowered = {each.lower(): each for each in known}
    close = get_close_matches(word.lower(), lowered, n=1, cutoff=likeness)
    return f" Did you mean {lowered[close[0]]!r}?" if close else ""


def _whole_characters(value: Any) -> Any:
    """Joins surrogate pairs. JSON writes an emoji as two escapes, which YAML reads as halves."""
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError("it holds a NUL character")
        return value.encode("utf-16", "surrogatepass").decode("utf-16")
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            value[key] = _whole_characters(value[key])
    return value


def _refuse_excess(source: str | bytes) -> None:
    """Refuses a file that is too large or too deep. Aliases are counted without being expanded."""
    if len(source) > BYTES_MAX:
        raise ValueError(f"the file is larger than {BYTES_MAX // 1024} KiB")
    count = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in YAML().parse(source):
        if isinstance(event, events.AliasEvent):
            if any(event.anchor == anchor for anchor, _ in opened):
                raise ValueError("an alias refers to itself")
            count += sizes.get(event.anchor, 1)
        elif isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, count))
            count += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        elif isinstance(event, events.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 100
            count += sizes[event.anchor]
        if len(opened) > DEPTH_MAX:
            raise ValueError(f"it is nested more than {DEPTH_MAX} deep")
        if count > VALUES_MAX:
            raise ValueError(f"it holds more than {VALUES_MAX:,} values, counting aliases")
