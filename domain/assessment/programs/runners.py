"""Judges task runners such as mise and go-task, which take arguments besides their targets.

They have nothing to do with Signoff's runners. `invocation.py` explains the methods of a call.
"""

from itertools import groupby

from domain.assessment.programs.invocation import Invocation


def go_task(call: Invocation) -> None:
    """Judges go-task. `task lint test -- -v` runs two tasks, and passes `-v` on to them."""
    targets, arguments = _around_dashes(call)
    for target in targets:
        call.run_target(target)
    call.pass_on(arguments)


def mise_run(call: Invocation) -> None:
    """Judges `mise run`. `mise run lint --fix ::: test` runs two tasks, each with its arguments."""
    call.change()
    for is_separator, words in groupby(call.given.operands, ":::".__eq__):
        if not is_separator:
            target, *arguments = words
            call.run_target(target)
            call.pass_on(arguments)


def mise_exec(call: Invocation) -> None:
    """Judges `mise exec`.

    `mise exec node@22 -- npm test` names tools, and then a command to run.
    """
    tools, command = _around_dashes(call)
    if not (command or call.values_of("shell")):
        call.hides_calls("does not say what it would run")
    call.pass_on(tools)
    call.run(command)


def _around_dashes(call: Invocation) -> tuple[list[str], list[str]]:
    after = call.words[call.words.index("--") + 1 :] if call.given.has("--") else []
    operands = call.given.operands
    return operands[: len(operands) - len(after)], after
