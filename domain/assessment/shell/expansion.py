"""Turns words into arguments, as far as that can be done without running anything."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise

from domain.assessment.effects import PIPE, Effects
from domain.assessment.place import GLOB
from domain.assessment.placeholders import (
    HOME,
    NAME,
    NUMBER,
    UNKNOWN,
    Unreadable,
    is_known,
    is_number,
)
from domain.assessment.programs.environment import judge_variable
from domain.assessment.shell import syntax
from domain.assessment.shell.syntax import Part, Script, Text, Word

OPEN, COMMA, CLOSE = Text("{"), Text(","), Text("}")
RANGE = re.compile(r"(-?\d+)\.\.(-?\d+)|([a-z]\.\.[a-z]|[A-Z]\.\.[A-Z])")
NUMERIC = re.compile(r"[?$!]|#.*|RANDOM|SECONDS|LINENO|PIPESTATUS")
PORTS = ("PORT", "SIGNOFF_PORT_FIRST", "SIGNOFF_PORT_LAST")
INHERITED = {"HOME": HOME, "PYTHONPATH": ".", **dict.fromkeys(PORTS, NUMBER)}


@dataclass
class Expansion:
    effects: Effects
    variables: dict[str, str]
    """The shell's variables. Arithmetic changes them in place."""
    run: Callable[[Script], str]
    """Judges a substitution, and returns what it would print."""

    def arguments(self, words: list[Word]) -> list[str]:
        return [each for word in words for one in self._braces(word) for each in self._fields(one)]

    def text(self, word: Word) -> str:
        """Expands a word without splitting it or matching it against files."""
        return "".join(self._value(part) for part in _with_home(word))

    def calculate(self, expression: str) -> None:
        """Judges arithmetic.

        Bash also evaluates each variable's value, and runs any `a[$(…)]` in it.
        """
        names = re.findall(r"\b[a-zA-Z_]\w*", expression)
        plain = re.fullmatch(rf"[\w\s{NUMBER}+*/%<>=!&|^~?:,()-]*", expression)
        values = (self.variables.get(name, INHERITED.get(name, UNKNOWN)) for name in names)
        if not (plain and all(map(is_number, values))):
            self.effects.hides_calls("would do arithmetic on text, which can run commands")
        if re.search(r"=|\+\+|--", expression):
            for name in names:
                judge_variable(self.effects, name, NUMBER, exported=False)
                self.variables[name] = NUMBER

    def _braces(self, word: Word) -> Iterator[Word]:
        self.effects.findings.spend(1 + len(word) * (1 + word.count(OPEN)) // 16)
        opened: list[list[int]] = []
        for index, part in enumerate(word):
            if part == OPEN:
                opened.append([index])
            elif part == COMMA and opened:
                opened[-1].append(index)
            elif part == CLOSE and opened:
                marks = [*opened.pop(), index]
                if choices := _choices(word, marks):
                    for choice in choices:
                        yield from self._braces((*word[: marks[0]], *choice, *word[index + 1 :]))
                    return
                if COMMA in word[index:] and not opened and CLOSE in word[index + 1 :]:
                    raise Unreadable("its braces can be paired in more than one way")
        yield word

    def _fields(self, word: Word) -> Iterator[str]:
        fields: list[list[Text]] = [[]]
        for part in _with_home(word):
            value, quoted = self._value(part), isinstance(part, syntax.Arithmetic) or part.quoted
            is_list = isinstance(part, syntax.Variable) and part.name == "@"
            if (blank := re.search(f"[{UNKNOWN}{NAME}]", value)) and (is_list or not quoted):
                value, quoted = f"{value} {blank[0]}", False  # It may be several words.
            first, *others = [value] if quoted else re.split(r"[ \t\n]+", value)
            fields[-1].append(Text(first, quoted))
            fields += ([Text(other)] for other in others)
        for pieces in fields:
            self.effects.findings.spend()
            text = "".join(piece.text for piece in pieces)
            if text or any(piece.quoted for piece in pieces):
                yield from self._matches(pieces) or [text]

    def _matches(self, pieces: list[Text]) -> list[str]:
        if not GLOB.search("".join("_" if each.quoted else each.text for each in pieces)):
            return []
        pattern = "".join(
            re.sub(r"[*?[]", r"[\g<0>]", each.text) if each.quoted else each.text for each in pieces
        )
        matches = self.effects.disk.glob(pattern, self.effects.cwd)
        for unlisted in filter(GLOB.search, matches):
            self.effects.read(unlisted)
        return matches

    def _value(self, part: Part) -> str:
        match part:
            case Text():
                value = part.text
            case syntax.Variable():
                value = self._variable(part)
            case syntax.Substitution():
                printed = self.run(part.script)
                value = PIPE if part.is_file else printed.rstrip("\n")
            case syntax.Arithmetic():
                self.calculate(self.text(part.expression))
                value = NUMBER
        self.effects.findings.spend(len(value) // 64)
        return value

    def _variable(self, variable: syntax.Variable) -> str:
        name, operator, operand = variable.name, variable.operator, self.text(variable.operand)
        inherited = NUMBER if NUMERIC.fullmatch(name) else INHERITED.get(name, UNKNOWN)
        value = self.effects.cwd if name == "PWD" else self.variables.get(name, inherited)
        is_set = value and (is_known(value) or (name in PORTS and value == NUMBER))
        if not operator or (operator in (":-", ":?") and is_set):
            return value
        is_plain = len(value) < 256 and re.fullmatch(r"[\w./*-]{1,40}", operand)
        if operator[0] in "#%" and is_plain and is_known(value):
            return _trimmed(value, operator, operand)
        return UNKNOWN


def _choices(word: Word, marks: list[int]) -> list[Word]:
    """Returns the alternatives that the braces and commas at `marks` stand for."""
    inner = [word[start + 1 : end] for start, end in pairwise(marks)]
    match inner:
        case [(Text(text, False),)] if ".." in text:
            return [(Text(each),) for each in _range(text)]
        case [_]:
            return []
    return inner


def _range(text: str) -> list[str]:
    if not (ends := RANGE.fullmatch(text)) or re.search(r"\b0\d|\d{4}", text):
        return [UNKNOWN]
    first, last = (ord(text[0]), ord(text[-1])) if ends[3] else (int(ends[1]), int(ends[2]))
    step = 1 if first <= last else -1
    return [chr(each) if ends[3] else str(each) for each in range(first, last + step, step)]


def _with_home(word: Word) -> Word:
    """Expands `~` at the start of a word, and after the `=` or a `:` of an assignment."""
    filled = tuple(part for part in word if part != Text(""))
    match filled:
        case (Text(text, False), *rest):
            return (Text(re.sub(r"(^|[=:])~", rf"\1{HOME}", text)), *rest)
    return filled


def _trimmed(value: str, operator: str, pattern: str) -> str:
    cuts = range(len(value) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        start, end = value[:cut], value[cut:]
        kept, removed = (end, start) if "#" in operator else (start, end)
        if fnmatchcase(removed, pattern):
            return kept
    return value
