"""What `*` stands for in a rule. It is the only wildcard: `?` and `[` are ordinary characters."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

ANY = "*"


def fits(text: str, pattern: str) -> bool:
    if ANY not in pattern:
        return text == pattern
    return fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def line_fits(words: Sequence[str], pattern: Sequence[str]) -> bool:
    """Matches a call to an ask or deny rule. `*` may span words, and more words may follow."""
    return fits(" ".join(words) + " ", " ".join(pattern) + " *")


def words_fit(words: Sequence[str], pattern: Sequence[str], *, is_destructive: bool) -> bool:
    """Matches a call to an allow rule.

    A `*` on its own stands for any number of words.

    In the middle of a destructive call it stands for one word that is not an option, so that `git
    push * feature/*` does not allow `git push --force origin main feature/a`. A word that contains
    `*` stands for one or more words that each fit, as the shell would expand it. Further words may
    follow, unless the call is destructive.
    """
    ends = {0}  # How many words the pattern so far may have taken.
    for number, part in enumerate(pattern, 1):
        if part == ANY and is_destructive and number < len(pattern):
            ends = {end + 1 for end in ends if end < len(words) and not words[end].startswith("-")}
            continue
        if part == ANY:
            ends = set(range(min(ends, default=len(words) + 1), len(words) + 1))
            continue
        starts, ends = ends, set()
        for index, word in enumerate(words):
            repeats = index in ends and ANY in part
            if (index in starts or repeats) and _fits_closely(word, part, is_destructive):
                ends.add(index + 1)
    return len(words) in ends if is_destructive else bool(ends)


def _fits_closely(word: str, pattern: str, is_destructive: bool) -> bool:
    """Matches one word, without letting `*` reach somewhere else.

    `src/*` does not allow `src/../a`, and `feature/*` does not allow a push to `feature/a:main`.
    """
    leads_away = word.split("/").count("..") > pattern.split("/").count("..")
    names_another = is_destructive and word.count(":") > pattern.count(":")
    return fits(word, pattern) and not (leads_away or names_another)
