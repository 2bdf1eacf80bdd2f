"""The hunks of a unified diff, or of any piece of one. Only a line feed ends a line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

HUNK = re.compile(r"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?\S* @@")
KINDS = {"+": "add", "-": "del", " ": "same", "\\": "note"}


class Line(NamedTuple):
    kind: str
    """`hunk` for a header, or one of `KINDS`."""
    text: str
    old: int
    """Its number, or on a side where it is absent the number of the next line."""
    new: int


def starts(header: str) -> tuple[int, int]:
    """An empty side of a hunk is named by the line before it."""
    found = HUNK.match(header)
    assert found, "git writes hunk headers in one way"
    return int(found[1]) + bool(found[2]), int(found[3]) + bool(found[4])


def lines(patch: str, old: int = 0, new: int = 0) -> Iterator[Line]:
    """A piece that begins inside a hunk needs the numbers of its first line."""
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
