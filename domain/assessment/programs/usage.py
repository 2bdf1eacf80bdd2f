"""How a program takes its arguments, and the notation of the tables that say so.

    sort: reads read; write -o --output; text -k -t; !opaque --compress-program

Before the colon stand the program and any subcommands, with `|` between alternatives. Then come its
traits and the roles of its operands, of which the last repeats. Each further clause gives a role
and the options that have it. A subcommand also has the long options of its program.

Traits
    reads     changes nothing by itself
    inert     has no argument that could make it do harm
    strict    an option that is not listed cannot be judged
    wraps     only runs another command, and so is no call of its own
    !KIND     always has this concern; before options, when one of them is given

Roles of operands, and of options that take a value
    text                        means nothing to us
    read, edit, alter, folder   a path that is read, partly changed, changed in mode, or made
    write, delete               a path that is replaced, or deleted
    build                       a path for a compiler's output, which may replace an earlier one
    enter                       the folder to work in
    work                        a path, or else a word such as `clean`
    target, task                a name in the project's build file; a task may also be a program
    host, remote                a machine; a git remote, which may be an address
    variable                    NAME=value, for the environment
    shell, code                 shell code; code in another language
    script, command, module     what to run, with all that follows as its arguments
    package                     a command that may first be downloaded
    subcommand                  chooses another entry

Roles of options alone
    flag       takes no value
    joined     takes a value only if it is attached
    instead    stands in for the first operand, as `-e` does for grep's pattern
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product

from domain.assessment.placeholders import HOME

TRAITS = {"reads", "inert", "strict", "wraps"}
TAKE_THE_REST = {"script", "command", "package", "subcommand", "task", "module", "code"}


@dataclass(frozen=True)
class Usage:
    traits: frozenset[str] = frozenset()
    operands: tuple[str, ...] = ("read",)
    options: Mapping[str, str] = field(default_factory=dict)
    instead: frozenset[str] = frozenset()

    def roles(self, given: "Arguments") -> tuple[str, ...]:
        return self.operands[1:] if given.has(*self.instead) else self.operands


@dataclass
class Arguments:
    options: list[tuple[str, str]] = field(default_factory=list)
    """Each option with its value, which may be empty. Abbreviations are spelled out."""
    operands: list[str] = field(default_factory=list)

    def has(self, *names: str) -> bool:
        return bool(self.values(*names))

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]


def read_table(table: str, common: str = "") -> dict[str, Usage]:
    """Parses a table.

    Every entry gets the clauses in `common`, unless it gives their options another role.
    """
    usages: dict[str, Usage] = {}
    for entry in re.split(r"\n+(?=\S)", table.strip()):
        names, _, definition = entry.partition(":")
        head, *clauses = (each.split() for each in definition.split(";"))
        traits = frozenset(word for word in head if word in TRAITS or word[0] == "!")
        operands = tuple(word for word in head if word not in traits) or ("read",)
        clauses = [each.split() for each in common.split(";") if each] + clauses
        own = {name: role for role, *options in clauses if role != "instead" for name in options}
        instead = frozenset(name for each in clauses if each[0] == "instead" for name in each[1:])
        for words in product(*(word.split("|") for word in names.split())):
            parent = usages.get(" ".join(words[:-1]), Usage()).options
            options = {name: role for name, role in parent.items() if name.startswith("--")}
            usages[" ".join(words)] = Usage(traits, operands, options | own, instead)
    return usages


def read_arguments(usage: Usage, words: list[str]) -> Arguments:
    given, rest = Arguments(), words[::-1]
    while rest:
        word = rest.pop()
        if word == "--":
            given.options.append((word, ""))
            break
        if word.startswith("-") and word != "-":
            for name, value in _options(usage, word):
                if value is None and rest and _takes(usage, name, word, rest[-1]):
                    value = rest.pop()
                given.options.append((name, value or ""))
            if usage.options.get(given.options[-1][0]) in ("module", "code"):
                break
        else:
            given.operands.append(word)
            if TAKE_THE_REST.intersection(usage.operands) and TAKE_THE_REST.intersection(
                usage.roles(given)[: len(given.operands)]
            ):
                break
    given.operands += reversed(rest)
    return given


def _has_value(role: str) -> bool:
    return role != "flag" and role[0] != "!"


def _takes(usage: Usage, name: str, word: str, following: str) -> bool:
    """Returns whether an option takes the following word as its value.

    What looks like an abbreviation may be an unlisted flag, so it never takes another option.
    """
    role, is_guess = usage.options.get(name, "flag"), word.startswith("--") and word != name
    return _has_value(role) and role != "joined" and not (is_guess and following.startswith("-"))


def _options(usage: Usage, word: str) -> list[tuple[str, str | None]]:
    name, equals, attached = word.partition("=")
    value = attached if equals else None
    # Go, Java and compilers have long options with one dash, and do not bundle short ones.
    bundles = not any(len(each) > 2 and each[1] != "-" for each in usage.options)
    if name in usage.options and (len(name) > 2 or not equals or not bundles):
        return [(name, value)]
    if not bundles and name[1:] in usage.options:
        return [(name[1:], value)]
    if word.startswith("--"):
        risky = (
            each
            for each, role in usage.options.items()
            if role not in ("text", "flag") or each in usage.instead
        )
        return [(each, value) for each in risky if each.startswith(name)] or [(name, value)]
    if not bundles:
        return [(word[:2], word[2:])] if word[:2] in usage.options else [(name, value)]
    options: list[tuple[str, str | None]] = []
    for index, letter in enumerate(word[1:], start=2):
        role = usage.options.get(f"-{letter}", "flag")
        if _has_value(role) or word[index : index + 1] in (*"/.=", HOME):
            return [*options, (f"-{letter}", word[index:].removeprefix("=") or None)]
        options.append((f"-{letter}", ""))
    return options
