"""Parses a rule that a person typed, and refuses one that could never match a call."""

import re

from domain.assessment import Assessment, Call, Place, assess_command
from domain.assessment.programs.catalog import USAGES
from domain.assessment.programs.judge import PROGRAM
from domain.policy.rules import Effect, Rule, rule_for
from domain.policy.wildcards import ANY
from domain.refusals import Invalid

STAND_IN = "0909090909"
"""Replaces `*` while a rule is assessed. It cannot be taken for a glob, option or known name."""
TOOL_TYPES = ("read", "search", "edit", "move", "delete", "fetch", "think")
AGENTS_NAMES = {
    **dict.fromkeys(("Bash", "Shell", "execute"), "a program, such as `git push`, or `*` for all"),
    **dict.fromkeys(("Edit", "Write", "MultiEdit"), "`edit`"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "`fetch`"),
    **dict.fromkeys(("Glob", "Grep"), "`search`"),
    "Read": "`read`",
}
QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")
OPEN_OPTION = re.compile(r"\s-[\w-]*\w\*$")
OPEN_LETTERS = re.compile(r"\s-[A-Za-z]{1,2}\*$")
"""Matches short options before a `*`, as in `-rf*`. With the `*` split off, `-fr` fits too."""
SHELL_SYNTAX = re.compile(r"[;&|<>()`\n]|\{[^\s}]*,|(^|\s)\.\.\.(\s|$)")


def parse_rule(effect: Effect, text: str) -> Rule:
    text = re.sub(r"\*+", ANY, text.strip())
    if SHELL_SYNTAX.search(QUOTED.sub("x", text)):
        raise _not_one_command()
    is_open = text.removesuffix(ANY) in USAGES or OPEN_OPTION.search(text)
    if (effect == "allow" and is_open) or OPEN_LETTERS.search(text):
        text = re.sub(r"\*$", " *", text)  # `git push*` stands for arguments, not a longer name.
    start = re.sub(r"(\s+\*)+$", "", text)
    call = _only_call(effect, start)
    words = tuple(word.replace(STAND_IN, ANY) for word in call.words)
    _require_known_words(effect, start, call, words)
    if start != text and words[0] not in TOOL_TYPES:
        words = (*words, ANY)
    if effect != "allow":
        rule = Rule(effect=effect, words=words)
    elif any(ANY in word for word in words):
        rule = _wildcard_allow_rule(text, start, words)
    else:
        rule = _allow_rule(call)
    if words[-1] == ANY or (effect != "allow" and _only_wraps(words[0])):
        _require_its_arguments_are_seen(rule, start)
    return rule


def _assessed(text: str) -> Assessment:
    return assess_command(text.replace(ANY, STAND_IN), Place("/worktree"))


def _only_call(effect: Effect, text: str) -> Call:
    """Returns the one call that a rule's text describes.

    A rule that asks or denies may name a program that runs another, such as `sudo rm`.
    """
    found = _assessed(text)
    is_plain = len(found.calls) == 1 and found.complete and not found.loose_concerns
    if not found.calls or (effect == "allow" and not is_plain):
        raise _not_one_command()
    return found.calls[0]


def _require_known_words(effect: Effect, text: str, call: Call, words: tuple[str, ...]) -> None:
    program = words[0]
    is_unknown, typed_program = any("…" in word for word in words), text.split()[0]
    if (ANY in program and ANY not in typed_program) or (is_unknown and _only_wraps(typed_program)):
        raise _only_a_wrapper(typed_program)
    if not PROGRAM.fullmatch(program):
        raise _not_one_command()
    if is_unknown:
        raise _invalid("A rule cannot hold a variable or a very long word. Put `*` in its place.")
    if instead := AGENTS_NAMES.get(program):
        raise _invalid(f"No call has the name {program} in Signoff. Name {instead}.")
    if program in TOOL_TYPES and len(words) > 1:
        raise _invalid(f"A rule for the {program} tool takes no path or host. Write `{program}`.")
    if effect == "allow" and program in ("delete", "fetch"):
        advice = "Allow it for one path or host, from the card of a request."
        raise _invalid(f"Every call of the {program} tool is destructive. {advice}")
    names_a_script = len(words) > 1 and call.scope.endswith(STAND_IN)
    if text.endswith(":*") and not names_a_script:
        raise _invalid(f"That would match only after a colon. Write `{text[:-2]} *`.")


def _allow_rule(*calls: Call) -> Rule:
    """Returns the allow rule for the first of these calls that can be judged."""
    if not (rule := next(filter(None, (rule_for("allow", c, c.words) for c in calls)), None)):
        raise _invalid("What that would do cannot be judged, so no rule allows it.")
    return rule


def _wildcard_allow_rule(text: str, start: str, words: tuple[str, ...]) -> Rule:
    """Returns an allow rule with wildcards, which covers only the effects that its words show.

    So `git push *` allows a push, and `git *` does not.
    """
    # One word in place of the last `*` may be no valid use, as in `cp *` or `sed *`.
    examples = (text, f"{text} *", start) if start != text else (text,)
    calls = [call for each in examples for call in _assessed(each).calls[:1]]
    example = _allow_rule(*calls)
    return example.but(
        words=words,
        match="wildcards",
        folder=example.folder.replace(STAND_IN, ANY),
        targets=tuple(each.replace(STAND_IN, ANY) for each in example.targets),
    )


def _only_wraps(program: str) -> bool:
    """Returns whether a program only runs another. `env` is excepted, as it also prints secrets."""
    return program != "env" and program in USAGES and "wraps" in USAGES[program].traits


def _require_its_arguments_are_seen(rule: Rule, start: str) -> None:
    named = Rule(effect="deny", words=rule.words)
    if not any(map(named.matches, _assessed(f"{start} * *").calls)):
        raise _only_a_wrapper(start)


def _only_a_wrapper(text: str) -> Invalid:
    advice = "Name the program or subcommand that follows it."
    return _invalid(f"Signoff looks through `{text}`, so that rule would match nothing. {advice}")


def _not_one_command() -> Invalid:
    advice = "A rule names one program with its first arguments, such as `git push *`, or a tool."
    return Invalid("invalid_rule", advice)


def _invalid(advice: str) -> Invalid:
    return Invalid("invalid_rule", advice)
