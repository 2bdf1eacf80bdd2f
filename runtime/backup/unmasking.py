"""Finds the secrets in the git data of a backup that release 0.1.0 made.

Such a backup holds whatever an agent wrote into a file, and without `--keys` nothing says that it
is a secret. But the ledger has each snapshot's diff with the secrets masked, so comparing a masked
line with the line in git gives the value.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from domain.connection import SECRET_LENGTH_MIN
from runtime.host.git.command import printable, try_git
from schemas import patch
from schemas.mask import STAND_IN

SECTION = re.compile(r"(?m)^(?=diff --git )")
NEW_BLOB = re.compile(r"(?m)^index [0-9a-f]+\.\.([0-9a-f]+)")
MASKED = re.compile(re.escape(STAND_IN) + r"([^\]]+)\]")


def secrets_behind(diff: str, repository: Path) -> Iterator[tuple[str, str]]:
    """Yields the name and value of each secret that a diff masks.

    A secret of several lines is yielded line by line.
    """
    for section in SECTION.split(diff):
        if STAND_IN in section and (blob := NEW_BLOB.search(section)):
            real = printable(try_git(repository, "cat-file", "blob", blob[1]) or "").split("\n")
            for line in patch.lines(section):
                if line.kind == "add" and STAND_IN in line.text and line.new <= len(real):
                    yield from _compared(line.text, real[line.new - 1])


def _compared(masked: str, real: str) -> Iterator[tuple[str, str]]:
    """Yields the secrets of one line. Each ends where the text after its stand-in begins."""
    first, *parts = MASKED.split(masked)
    rest = real.removeprefix(first)
    for number, (name, after) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1):
        is_last = number == len(parts) // 2
        end = len(rest.removesuffix(after)) if is_last else rest.find(after, SECRET_LENGTH_MIN)
        if end < SECRET_LENGTH_MIN or not (after or is_last) or not rest.startswith(after, end):
            return
        if not rest.startswith(STAND_IN):  # The file itself may hold a stand-in.
            yield name, rest[:end]
        rest = rest[end + len(after) :]
