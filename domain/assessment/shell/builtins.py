"""The shell's own commands that change its folder or its variables."""

import posixpath
import re
from collections.abc import Callable

from domain.assessment.effects import Effects
from domain.assessment.placeholders import HOME, NAME, UNKNOWN
from domain.assessment.programs.environment import judge_variable
from domain.assessment.shell.state import NOWHERE, Outcome, State

Builtin = Callable[[Effects, list[str], State, str], Outcome]
"""Judges a builtin, given its arguments, the state before it and its standard input."""

HARMLESS_SETTINGS = re.compile(r"( [-+]([euxvE]*o (pipefail|errexit|nounset|xtrace)|[euxvE]+))*")


def _cd(effects: Effects, arguments: list[str], state: State, stdin: str) -> Outcome:
    operands = [each for each in arguments if each not in ("--", "-L", "-P")]
    target, start = operands[0] if operands else HOME, effects.cwd
    if effects.name == "popd":
        target = UNKNOWN if operands else state.variables.get("DIRSTACK", UNKNOWN)
    elif target == "-":
        target = state.variables.get("OLDPWD", UNKNOWN)
    elif target.startswith(("-", "+")) or len(operands) > 1 or NAME in target:
        target = UNKNOWN
    effects.enter(target)
    physical = effects.cwd
    # The shell first takes `link/..` to be where the link is, and falls back on the kernel's view.
    logical = posixpath.normpath(posixpath.join(start, target))
    if not effects.concerns:
        effects.read(logical)
    stack = {"pushd": {"DIRSTACK": start}, "popd": {"DIRSTACK": UNKNOWN}}.get(effects.name, {})
    entered = State(frozenset({physical, logical}), {**state.variables, "OLDPWD": start, **stack})
    is_certain = effects.disk.before(physical).kind == "folder" and not effects.disk.copies
    return Outcome(entered, NOWHERE if is_certain else state)


def _declare(effects: Effects, arguments: list[str], state: State, stdin: str) -> Outcome:
    before = state
    for argument in arguments:
        name, assigns, value = argument.partition("=")
        value = value if assigns else state.variables.get(name, UNKNOWN)
        judge_variable(effects, name, value, exported=effects.name == "export")
        state = state.setting({name: value})
    # Outside a function, `local` fails.
    state = state if effects.name == "export" else state | before
    return Outcome(state, state)


def _read(effects: Effects, arguments: list[str], state: State, stdin: str) -> Outcome:
    """Judges `read` and `unset`. Both leave their variables with unknown values."""
    names = [each for each in arguments if each not in ("-r", "-v", "-d", "")] or ["REPLY"]
    value = NAME if stdin == NAME and len(names) == 1 and effects.name == "read" else UNKNOWN
    for name in names:
        judge_variable(effects, name, value, exported=False)
    functions = [f"{name}()" for name in names if effects.name == "unset"]
    state = state.setting(dict.fromkeys(names + functions, value))
    return Outcome(state, state)


def _set(effects: Effects, arguments: list[str], state: State, stdin: str) -> Outcome:
    if not HARMLESS_SETTINGS.fullmatch("".join(f" {each}" for each in arguments)):
        effects.hides_calls("would change how the shell reads what follows")
    return Outcome(state, state)


BUILTINS: dict[str, Builtin] = {
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("export", "local"), _declare),
    **dict.fromkeys(("read", "unset"), _read),
    "set": _set,
}
