"""Renders code as HTML, with its syntax coloured and the changed words in a line marked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache, lru_cache
from itertools import groupby
from pathlib import PurePosixPath

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_for_filename
from pygments.token import Token, _TokenType, is_token_subtype
from pygments.util import ClassNotFound

CLASSES = {
    Token.Keyword: "syn-keyword",
    Token.Operator.Word: "syn-keyword",
    Token.Name.Tag: "syn-keyword",
    Token.String: "syn-string",
    Token.Number: "syn-string",
    Token.Name.Function: "syn-call",
    Token.Name.Class: "syn-call",
    Token.Name.Decorator: "syn-call",
    Token.Comment: "syn-comment",
}
LENGTH_MAX = 400
"""A longer line is shown plain: lexing and comparing can take quadratic time."""
LIKENESS_MIN = 0.55
WORDS = re.compile(r"\w+|\s+|.")
Tokens = list[tuple[str, str]]
"""A line as a list of pieces. Each is a CSS class, which may be empty, and its text."""


def lexer_for(path: str) -> Lexer | None:
    """Returns the lexer for a file. Pygments searches slowly, so one search serves each suffix."""
    file = PurePosixPath(path)
    return _lexer(file.name if file.name in _whole_names() else f"any{file.suffix}")


def tokens(lines: list[str], lexer: Lexer | None, *, from_top: bool) -> list[Tokens]:
    """Splits lines into tokens.

    Unless they start at the top of the file, they may begin inside a string, so each line is then
    lexed alone.
    """
    if not (lexer and lines):
        return [[("", line)] for line in lines]
    if from_top and max(map(len, lines)) <= LENGTH_MAX:
        return _lexed(lines, lexer)
    return [_lexed([each], lexer)[0] if len(each) <= LENGTH_MAX else [("", each)] for each in lines]


def differences(old: str, new: str) -> tuple[list[bool], list[bool]] | None:
    """Returns whether each character of two lines changed, or `None` if they share too little."""
    if max(len(old), len(new)) > LENGTH_MAX:
        return None
    before, after = WORDS.findall(old), WORDS.findall(new)
    removed: list[bool] = []
    added: list[bool] = []
    for step, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes():
        removed += [step != "equal"] * sum(map(len, before[a:b]))
        added += [step != "equal"] * sum(map(len, after[c:d]))
    marks = zip(removed + added, old + new, strict=True)
    visible = [mark for mark, each in marks if not each.isspace()]
    return (removed, added) if visible.count(False) >= LIKENESS_MIN * len(visible) else None


def html(line: Tokens) -> Markup:
    spans = (f'<span class="{c}">{escape(text)}</span>' if c else escape(text) for c, text in line)
    return Markup("".join(spans))


def marked(line: Tokens, changed: list[bool], tag: str) -> Markup:
    characters = zip(changed, ((name, each) for name, text in line for each in text), strict=True)
    parts = []
    for is_changed, stretch in groupby(characters, key=lambda each: each[0]):
        inner = html(list(_joined([piece for _, piece in stretch])))
        parts.append(f"<{tag}>{inner}</{tag}>" if is_changed else inner)
    return Markup("".join(parts))


def _joined(pieces: Tokens) -> Iterator[tuple[str, str]]:
    for name, alike in groupby(pieces, key=lambda each: each[0]):
        yield name, "".join(text for _, text in alike)


def _lexed(lines: list[str], lexer: Lexer) -> list[Tokens]:
    """Lexes lines together. They are left plain if the lexer drops or alters a character."""
    source = "\n".join(lines) + "\n"
    found = list(lexer.get_tokens(source))
    if "".join(text for _, text in found) != source:
        return [[("", line)] for line in lines]
    result: list[Tokens] = [[]]
    for token, text in found:
        first, *others = text.split("\n")
        result[-1].append((_class(token), first))
        result += [[(_class(token), each)] for each in others]
    return result[:-1]


@cache
def _class(token: _TokenType) -> str:
    return next((name for kind, name in CLASSES.items() if is_token_subtype(token, kind)), "")


@cache
def _whole_names() -> set[str]:
    return {name for _, _, patterns, _ in get_all_lexers(plugins=False) for name in patterns}


@lru_cache(maxsize=200)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return None
