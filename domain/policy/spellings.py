"""Matches the usual spellings of one command, such as `rm -rf` and `rm -f -r`.

Rules that ask or deny use this.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from domain.assessment import Call
from domain.assessment.programs.catalog import listed_name
from domain.policy.wildcards import fits

SYNONYMS = {
    "npm": {"i": "install", "add": "install", "t": "test", "run-script": "run"},
    "pnpm": {"i": "install", "t": "test"},
    "bun": {"i": "install"},
    "rm": {"-R": "-r", "--recursive": "-r", "--force": "-f"},
    "git clean": {"--force": "-f"},
    "git push": {"-f": "--force", "-d": "--delete"},
}
LAUNCHER = re.compile(r"python[\d.]* -m |uv (?=pip)")
BUNDLE = re.compile(r"-[a-zA-Z]{2,4}")
"""Matches bundled short options, such as `-rf`. A longer run of letters is more likely a word, such
as find's `-delete`.
"""


@dataclass(frozen=True)
class Spelling:
    words: tuple[str, ...]
    options: frozenset[str]


def has_words(call: Call, wanted: Sequence[str]) -> bool:
    """Returns whether a call contains a rule's words.

    The program and subcommand must come first, the other words in order, and options anywhere.
    """
    launcher = LAUNCHER.match(" ".join(call.words))
    starts = {0, len(launcher[0].split()) if launcher else 0}
    return any(_has(call.words[at:], call.words[at : call.lead], wanted) for at in starts)


def _has(words: Sequence[str], name: Sequence[str], wanted: Sequence[str]) -> bool:
    synonyms = _synonyms(words)
    given, rule = _with_implied(_usual(words, synonyms)), _usual(wanted, synonyms)
    lead = min(max(1, len(_usual(name, synonyms).words)), len(rule.words))
    rest = iter(given.words[lead:])
    return (
        len(given.words) >= lead
        and all(map(fits, given.words[:lead], rule.words[:lead]))
        and all(any(fits(word, each) for word in rest) for each in rule.words[lead:])
        and all(any(fits(option, each) for option in given.options) for each in rule.options)
    )


def _synonyms(words: Sequence[str]) -> Mapping[str, str]:
    return SYNONYMS.get(" ".join(words[:2])) or SYNONYMS.get(listed_name("".join(words[:1])), {})


def _usual(words: Sequence[str], synonyms: Mapping[str, str]) -> Spelling:
    program = [listed_name(word) for word in words[:1]]
    rest = [synonyms.get(each, each) for word in words[1:] for each in _unbundled(word)]
    options = frozenset(word for word in rest if word.startswith("-"))
    operands = (word.removeprefix("./") for word in rest if word not in options)
    return Spelling((*program, *operands), options)


def _unbundled(word: str) -> list[str]:
    return [f"-{letter}" for letter in word[1:]] if BUNDLE.fullmatch(word) else [word]


def _with_implied(given: Spelling) -> Spelling:
    """Adds the options that others imply, as `--force-with-lease` implies `--force`.

    This works one way only: a rule for `--force-with-lease` does not catch `--force`.
    """
    options = given.options | {option.partition("=")[0] for option in given.options}
    if given.words[:2] != ("git", "push"):
        return Spelling(given.words, options)
    words = tuple(word.removeprefix("+") for word in given.words)
    forces = words != given.words or "--force-with-lease" in options
    return Spelling(words, options | {"--force"} if forces else options)
