"""Reads and writes the hunks of a unified diff. Only a line feed ends a line."""

import difflib
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

HUNK = re.compile(r"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?\S* @@")
KINDS = {"+": "add", "-": "del", " ": "same", "\\": "note"}
COMPARED_LINES_MAX, CONTEXT_LINES = 3000, 3


class Line(NamedTuple):
    kind: str
    """`hunk` for a header, or one of `KINDS`."""
    text: str
    old: int
    """The line's number. On a side that lacks the line, this is the number of the next line."""
    new: int


def starts(header: str) -> tuple[int, int]:
    """Returns a hunk's first line number on each side.

    The header names an empty side by the line before it.
    """
    found = HUNK.match(header)
    assert found, "git writes hunk headers in one way"
    return int(found[1]) + bool(found[2]), int(found[3]) + bool(found[4])


def lines(patch: str, old: int = 0, new: int = 0) -> Iterator[Line]:
    """Yields a patch's lines. A piece that begins inside a hunk needs its first line's numbers."""
    for text in patch.split("\n"):
        if HUNK.match(text):
            old, new = starts(text)
            yield Line("hunk", text, old, new)
        elif text.startswith("diff --git "):
            old = new = 0
        elif old and (kind := KINDS.get(text[:1])):
            yield Line(kind, text[1:], old, new)
            old += kind in ("del", "same")
            new += kind in ("add", "same")


def between(before: str | None, after: str) -> str:
    """Returns the diff of two texts.

    Comparing takes quadratic time, so a long change is shown as all lines removed and all added.
    """
    ends_alike = not before or before.endswith("\n") == after.endswith("\n")
    texts = (text.removesuffix("\n") if ends_alike else text for text in (before or "", after))
    old, new = (text.split("\n") if text else [] for text in texts)
    head = _skippable(old, new)
    tail = _skippable(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) + len(new) <= COMPARED_LINES_MAX:
        found = list(difflib.unified_diff(old, new, lineterm="", n=CONTEXT_LINES))[2:]
    else:
        header = f"@@ -{min(len(old), 1)},{len(old)} +{min(len(new), 1)},{len(new)} @@"
        found = [header, *("-" + each for each in old), *("+" + each for each in new)]
    return "\n".join(_moved(each, head) if HUNK.match(each) else each for each in found)


def _skippable(old: list[str], new: list[str]) -> int:
    """Counts the lines that both begin with, less those that are shown as context."""
    same = takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))
    return max(sum(1 for _ in same) - CONTEXT_LINES, 0)


def _moved(header: str, by: int) -> str:
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + by), header)
