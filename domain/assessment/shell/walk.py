"""Follows a command as the shell would, down every branch, and judges each call on the way."""

import re
from itertools import takewhile

from domain.assessment.effects import PIPE, SINKS, Effects
from domain.assessment.findings import Findings
from domain.assessment.place import Disk
from domain.assessment.placeholders import NAME, UNKNOWN, Unreadable, is_known
from domain.assessment.programs.catalog import is_listed
from domain.assessment.programs.environment import judge_variable
from domain.assessment.programs.judge import Judge
from domain.assessment.shell.builtins import BUILTINS
from domain.assessment.shell.expansion import Expansion
from domain.assessment.shell.reader import Reader
from domain.assessment.shell.state import NOWHERE, Outcome, State, any_of
from domain.assessment.shell.syntax import Block, Command, Pipeline, Redirection, Script, Text, Word

DEPTH_MAX = 32
ASSIGNMENT = re.compile(r"[a-zA-Z_]\w*(\+?)=", re.A)
COMPARISONS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}


class Walk:
    def __init__(self, disk: Disk, findings: Findings) -> None:
        self._disk, self._findings = disk, findings
        self._judge = Judge(disk, findings, self.source)
        self._functions: dict[str, list[Script]] = {}
        self._appended: list[str] = []
        self._depth = 0

    def source(self, source: str, cwd: str, arguments: list[str]) -> None:
        """Judges code that a new shell would run, with `arguments` as its `$0`, `$1` and so on."""
        variables = {str(index): each for index, each in enumerate(arguments[:10])}
        script = Reader(source, self._findings.spend).read()
        self._script(script, State(frozenset({cwd}), variables), UNKNOWN)

    def _script(self, script: Script, state: State, stdin: str, *, jumps: bool = False) -> Outcome:
        """Follows a script.

        `jumps` means that it may be left at any point, as a loop's body may.
        """
        self._depth += 1
        if self._depth > DEPTH_MAX:
            raise Unreadable("it is nested too deeply")
        passed, failed, seen, printed = state, NOWHERE, state, UNKNOWN
        for pipeline in script:
            match pipeline.after:
                case "&&":
                    entering, passed = passed, NOWHERE
                case "||":
                    entering, failed = failed, NOWHERE
                case ";":
                    entering, passed, failed = passed | failed, NOWHERE, NOWHERE
                case _:
                    entering, passed, failed = seen, NOWHERE, NOWHERE
            # Code that seems unreachable is judged all the same.
            outcome = self._pipeline(pipeline, entering if entering.folders else seen, stdin)
            if entering.folders:
                passed, failed = passed | outcome.passed, failed | outcome.failed
            seen |= outcome.state
            printed = outcome.printed if pipeline is script[0] else UNKNOWN
        self._depth -= 1
        return Outcome(seen, seen) if jumps else Outcome(passed, failed, printed)

    def _pipeline(self, pipeline: Pipeline, state: State, stdin: str) -> Outcome:
        for command in pipeline.commands:
            self._findings.spend(len(state.folders) * (1 + len(state.variables) // 8))
            folders = sorted(state.folders)
            outcome = any_of([self._command(command, cwd, state, stdin) for cwd in folders])
            stdin = outcome.printed
        if len(pipeline.commands) > 1:  # zsh runs the last command in the shell itself; bash not.
            return Outcome(state | outcome.state, state | outcome.state, outcome.printed)
        return Outcome(outcome.failed, outcome.passed) if pipeline.negated else outcome

    def _command(self, command: Command, cwd: str, before: State, stdin: str) -> Outcome:
        variables = {**before.variables, "_": UNKNOWN}
        state = State(frozenset({cwd}), variables)

        def output_of(script: Script) -> str:
            return self._script(script, state, UNKNOWN).printed

        expansion = Expansion(self._effects("The shell", cwd), variables, output_of)
        assignments = list(takewhile(_is_assignment, command.words))
        argv = self._argv(command.words[len(assignments) :], expansion)
        for word in assignments:
            name, _, value = expansion.text(word).partition("=")
            if name.endswith("+"):
                name, value = name[:-1], variables.get(name[:-1], UNKNOWN) + value
            if (name, value, argv[:1]) != ("IFS", "", ["read"]):
                judge_variable(expansion.effects, name, value, exported=bool(argv))
            variables[name] = UNKNOWN if argv else value
        for redirection in command.redirections:
            stdin = self._redirect(redirection, expansion, stdin)
        if command.block:
            outcome = self._block(command.block, expansion, state, stdin)
        else:
            outcome = self._call(argv, cwd, state, stdin) if argv else Outcome(state, state, "")
        if all(map(_leaves_output, command.redirections)):
            return outcome
        return Outcome(outcome.passed, outcome.failed | state)

    def _argv(self, words: list[Word], expansion: Expansion) -> list[str]:
        if words[:1] == [(Text("[[", quoted=True),)]:
            argv = [expansion.text(word) for word in words]
            for left, operator, right in zip(argv, argv[1:], argv[2:], strict=False):
                if operator in COMPARISONS:
                    expansion.calculate(f"{left} {right}")
            return argv
        if words[:1] in ([(Text("export"),)], [(Text("local"),)]):
            return [expansion.text(word) if Text("{") not in word else UNKNOWN for word in words]
        return expansion.arguments(words)

    def _redirect(self, redirection: Redirection, expansion: Expansion, stdin: str) -> str:
        """Judges a redirection, and returns the standard input that the command then has."""
        operator, descriptor = redirection.operator, redirection.descriptor
        if operator.startswith("<<"):
            text = expansion.text(redirection.word)
            return text if descriptor in ("", "0") else stdin
        effects = self._effects("A redirection", expansion.effects.cwd)
        for target in expansion.arguments([redirection.word]):
            if target == PIPE or (operator.endswith("&") and re.fullmatch(r"\d+-?|-", target)):
                continue
            if operator.endswith(">>") and target not in SINKS:
                effects.edit(target)
                self._appended.append(effects.absolute(target))
            elif target in SINKS - {"/dev/null"}:  # Opens anew, and so truncates, what it leads to.
                for path in self._appended:
                    effects.write(path)
            elif operator == "<" and descriptor in ("", "0"):
                effects.read(target)
            else:  # A file that is open for reading can be truncated through /dev/fd.
                effects.write(target)
        return UNKNOWN if "<" in operator or descriptor == "0" else stdin

    def _call(self, argv: list[str], cwd: str, state: State, stdin: str) -> Outcome:
        name, *arguments = argv
        if builtin := BUILTINS.get(name):
            effects = self._effects(name, cwd)
            outcome = builtin(effects, arguments, state, stdin)
            effects.record(argv, name)
            return outcome
        printed = UNKNOWN
        if state.variables.get(f"{name}()") != "defined":
            printed = self._judge.call(argv, cwd, stdin)
        if name in ("source", "."):
            state = state.setting(dict.fromkeys(state.variables, UNKNOWN))
        for body in list(self._functions.get(name, ())):
            given = dict(zip("123456789", [*arguments, *[UNKNOWN] * 9], strict=False))
            state |= self._script(body, state.setting(given), UNKNOWN).state
        return Outcome(state, state, printed)

    def _block(self, block: Block, expansion: Expansion, state: State, stdin: str) -> Outcome:
        values = expansion.arguments(block.words)
        stdin = NAME if stdin == NAME else UNKNOWN  # Several commands share it.
        match block.kind:
            case "subshell":
                self._script(block.script, state, stdin)
            case "group" | "branch":
                return self._script(block.script, state, stdin, jumps=True)
            case "for":
                for value in values or [UNKNOWN]:
                    judge_variable(expansion.effects, block.name, value, exported=False)
                    entering = state.setting({block.name: value})
                    state |= self._script(block.script, entering, stdin, jumps=True).state
                if not all(map(is_known, values)):
                    state = self._repeat(block, state, stdin, {block.name: values[-1]})
            case "while":
                state = self._repeat(block, state, stdin, {})
            case "function":
                if block.name in BUILTINS or is_listed(block.name) or "not_found" in block.name:
                    expansion.effects.hides_calls(f"would give {block.name} another meaning")
                self._script(block.script, state, UNKNOWN)
                self._functions.setdefault(block.name, []).append(block.script)
                state = state.setting({f"{block.name}()": "defined"})
        return Outcome(state, state)

    def _repeat(self, loop: Block, state: State, stdin: str, given: dict[str, str]) -> State:
        """Follows a loop's body until another round would show nothing new."""
        before = NOWHERE
        while state != before:
            before = state
            state |= self._script(loop.script, state.setting(given), stdin, jumps=True).state
        return state

    def _effects(self, name: str, cwd: str) -> Effects:
        return Effects(name, cwd, self._disk, self._findings)


def _is_assignment(word: Word) -> bool:
    first = word[0]
    return isinstance(first, Text) and not first.quoted and bool(ASSIGNMENT.match(first.text))


def _leaves_output(redirection: Redirection) -> bool:
    """Returns whether the command is sure to run, and to print the same, despite a redirection."""
    silences_errors = redirection == Redirection("2", ">", (Text("/dev/null"),))
    return silences_errors or redirection.operator.startswith("<<")
