"""The parts of a shell command."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Text:
    text: str
    quoted: bool = False


@dataclass(frozen=True)
class Variable:
    name: str
    quoted: bool
    operator: str = ""
    operand: "Word" = ()


@dataclass(frozen=True)
class Substitution:
    script: "Script"
    quoted: bool
    is_file: bool = False
    """Set for `<(…)` and `>(…)`, which stand for a pipe and not for what the script prints."""


@dataclass(frozen=True)
class Arithmetic:
    expression: "Word"


Part = Text | Variable | Substitution | Arithmetic
Word = tuple[Part, ...]


@dataclass
class Redirection:
    descriptor: str
    operator: str
    word: Word
    """The target, or a here-document's body."""


@dataclass
class Block:
    kind: Literal["subshell", "group", "branch", "while", "for", "function"]
    script: "Script"
    name: str = ""
    """The loop's variable, or the function's name."""
    words: list[Word] = field(default_factory=list)
    """The words that `for` loops over, or that `case` tests."""


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    block: Block | None = None


@dataclass
class Pipeline:
    after: str
    """The operator before the pipeline, or "else" at the start of another branch."""
    commands: list[Command] = field(default_factory=list)
    negated: bool = False


Script = list[Pipeline]
