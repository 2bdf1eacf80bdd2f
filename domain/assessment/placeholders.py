"""Placeholders for text in a shell word that is known only when the command runs.

They are control characters, and a command that itself contains one is not judged.
"""

import re

UNKNOWN = "\0"
NAME = "\1"
"""Stands for what a listing printed: a file in the worktree, a branch or a commit."""
NUMBER = "\2"
HOME = "\3"

BLANK = re.compile(f"[{UNKNOWN}{NAME}{NUMBER}{HOME}]")
SPELLED = str.maketrans({UNKNOWN: "…", NAME: "…", NUMBER: "…", HOME: "~"})


def is_known(text: str) -> bool:
    return not BLANK.search(text)


def is_number(text: str) -> bool:
    return bool(re.fullmatch(f"-?[0-9{NUMBER}]*", text))


class Unreadable(Exception):
    """The rest of a call cannot be judged. The message completes "It cannot be judged, as …"."""
