"""Identifies the code that folds events into state, so that no other code reads what it folded."""

import inspect
import re
from functools import cache
from pathlib import Path

from domain.values import digest
from schemas.envelope import fold

TEXT = r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*"""'
PROSE = re.compile(
    rf"""^[ ]*(?:{TEXT}|\#.*)?\n                            # A docstring, comment or blank line.
       | [ ][ ]\#.*                                         # A comment after code.
       | ({TEXT}|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')   # Any other string, which is kept.""",
    re.MULTILINE | re.VERBOSE,
)
"""Parsing the files would slow each start. A test checks this pattern against Python's parser."""


@cache
def folding_version() -> str:
    """Returns a hash of `domain/` and of the envelope's code, without comments and docstrings.

    It guards `views.streams` and the write side's snapshots. A number that people raise would be
    less safe here, since commands decide from snapshots, and no test can fold every history.
    """
    domain, envelope = Path(inspect.getfile(digest)).parent, Path(inspect.getfile(fold))
    files = [*sorted(domain.rglob("*.py")), envelope]
    return digest("".join(without_prose(file.read_text("utf-8")) for file in files).encode())


def without_prose(source: str) -> str:
    return PROSE.sub(r"\1", source)
