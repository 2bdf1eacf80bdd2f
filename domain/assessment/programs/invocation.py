"""One run of a program, and what each role of an argument means for it."""

import posixpath
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Protocol, cast

from domain.assessment.effects import SOURCES, URL, Effects
from domain.assessment.findings import Findings, Kind
from domain.assessment.place import Disk, is_within
from domain.assessment.placeholders import NAME, NUMBER, UNKNOWN, is_known
from domain.assessment.programs.catalog import is_listed
from domain.assessment.programs.environment import judge_value, judge_variable
from domain.assessment.programs.names import RISKY, is_ordinary, risk_of
from domain.assessment.programs.usage import Arguments, Usage, read_arguments

BUILT = re.compile(r"[a-z0-9_-]+|.*\.(o|a|so|out|exe|bin|test|wasm|cov|prof)")
MACHINE = re.compile(r"(?:[\w.-]+@)?([\w.-]+)(:.*|/.*)?")
COMMAND_LIKE = re.compile(r"[;&|`$<>\n]|toolexec|extld|(^|[\s=\"'])(rm|sh|bash|curl) ")
RUNS_ITS_VALUE = re.compile(r"--(script-shell|node-options|eval|exec|command|cmd)\b")
OUTPUT_OPTIONS = {"-o", "--out", "--output", "--output-file", "--outfile"}
INSTALL_OUTSIDE = {"make", "gmake", "ninja", "cmake", "rake"}

JudgeSource = Callable[[str, str, list[str]], None]
"""Judges shell code, given its working folder and its arguments."""


class Runner(Protocol):
    disk: Disk
    findings: Findings
    source: JudgeSource

    def call(self, argv: list[str], cwd: str, stdin: str) -> str: ...


class Invocation(Effects):
    """One program with its arguments. Its methods judge each argument by its role in `usage`."""

    def __init__(self, argv: list[str], cwd: str, stdin: str, runner: Runner) -> None:
        super().__init__(argv[0], cwd, runner.disk, runner.findings)
        self.stdin, self.runner = stdin, runner
        self.words = argv[1:]
        """The arguments after the program and its subcommands, which together are `name`."""
        self.usage, self.given = Usage(), Arguments()
        self.printed = UNKNOWN
        self.wrapped = False
        self.tasks: list[str] = []
        """The targets and scripts of the project's build file that the program runs."""

    def follow(self, usage: Usage) -> None:
        """Reads the words by `usage`, and judges the program's traits and options."""
        self.findings.spend(sum(1 + len(word) // 32 for word in self.words))
        self.usage, self.given = usage, read_arguments(usage, self.words)
        for trait in sorted(usage.traits):
            if trait.startswith("!"):
                self.take(trait, "")
        if "reads" not in usage.traits and usage.operands != ("subcommand",):
            self.change()
        options = [(usage.options.get(name, ""), name, value) for name, value in self.given.options]
        for role, name, value in sorted(options, key=lambda option: option[0] != "enter"):
            if role:
                self.take(role, value)
            elif name != "--" and "inert" not in usage.traits:
                self._unlisted(name, value)

    def values_of(self, role: str) -> list[str]:
        return [value for name, value in self.given.options if self.usage.options.get(name) == role]

    def take_operands(self) -> None:
        roles, operands = self.usage.roles(self.given), self.given.operands
        if roles[0] == "script" and not operands and not self.concerns:
            self.concern("opaque", "would run code from its input")
        if roles[0] == "delete" and not operands:
            self.concern("delete")
        if roles[0] == "host" and any(map(URL.search, self.words)):
            roles = ("remote",)
        for index, operand in enumerate(operands):
            match role := roles[min(index, len(roles) - 1)]:
                case "package" if re.match(r"[^./].*/", operand):
                    self.concern(risk_of(operand) or "unknown", f"would fetch and run {operand}")
                    return self.pass_on(operands[index + 1 :])
                case "command" | "package":
                    return self.run(operands[index:])
                case "script":
                    return self.run_script(operand, operands[index + 1 :])
                case "text" if operand.startswith(UNKNOWN) and "inert" not in self.usage.traits:
                    self.read(operand)  # It may be an option.
                case _:
                    self.take(role, operand)
        return None

    def take(self, role: str, value: str) -> None:
        match role:
            case "read" if "reads" not in self.usage.traits:
                judge_value(self, value)
            case "read" | "edit" | "alter" | "write" | "delete" | "enter":
                getattr(self, role)(value)
            case "folder":
                self.make_folder(value)
            case "build":
                (self.alter if BUILT.fullmatch(posixpath.basename(value)) else self.write)(value)
            case "work":
                judge_value(self, value)
                if value in RISKY and self.find(value).kind != "folder":
                    self.concern(RISKY[value])
            case "target":
                self.run_target(value)
            case "host" | "remote":
                self._contact(value, bare=role == "host")
            case "variable":
                name, _, setting = value.partition("=")
                judge_variable(self, name, setting, exported=True)
            case "shell":
                self.runner.source(value, self.cwd, [])
            case "script":
                self.run_script(value, [])
            case "code":
                self.concern("opaque", "would run code that is given inline")
            case "!opaque":
                self.hides_calls()
            case _ if role.startswith("!"):
                self.concern(cast(Kind, role[1:]))

    def run(self, argv: list[str]) -> None:
        """Judges a command that this one runs, which may start with variables."""
        while argv and re.match(r"\w+=", argv[0]):
            self.take("variable", argv[0])
            argv = argv[1:]
        if argv:
            self.wrapped = True
            self.printed = self.runner.call(argv, self.cwd, self.stdin)

    def run_script(self, path: str, arguments: list[str]) -> None:
        """Judges running a script of the project, which is ordinary unless its name or arguments
        warn.
        """
        self.change()
        self.read(path)
        real = self.find(path).real
        is_file = is_known(path) and path not in SOURCES and not re.match(r"[-+]|\w+:", path)
        if not is_file or any(is_within(real, each) for each in self.disk.written):
            self.concern("opaque", "would run code that the command itself supplies")
        elif "node_modules/" in path and not is_listed(posixpath.basename(path)):
            self.concern(risk_of(path) or "unknown")
        elif risk := risk_of(posixpath.basename(real)):
            self.concern(risk, f"would run {path}, whose name suggests that it is not ordinary")
        self.pass_on(arguments)

    def run_target(self, target: str) -> None:
        if "=" in target:
            self.take("variable", target)
            if re.search(r"[^\w ./,:=+-]", target) or risk_of(target.partition("=")[2]):
                self.hides_calls(f"would put {target} into the commands that it runs")
            return
        self.tasks.append(target)
        if not is_known(target.replace(NUMBER, "")):
            self.hides_calls("would run a target that is known only when it runs")
        elif "/" in target and self.find(target).kind != "missing" and "." in target:
            self.read(target)
        elif risk := risk_of(target):
            self.concern(risk, f"would run {target}, whose name suggests that it is not ordinary")
        elif target == "install" and self.name in INSTALL_OUTSIDE:
            self.concern("outside", "would install outside the worktree")
        elif not (is_ordinary(target) or re.fullmatch(rf"[\d{NUMBER}]+", target)):
            self.concern("unknown", f"would run {target}, which is not a usual target")

    def pass_on(self, arguments: list[str]) -> None:
        """Judges the arguments of a program whose usage is not known."""
        self.findings.spend(len(arguments))
        for argument in arguments:
            judge_value(self, re.sub(r"^-[a-zA-Z]", "", argument))
            if RUNS_ITS_VALUE.match(argument):
                self.hides_calls(f"may run a command that is given with {argument}")
        for word in [each for each in arguments if re.fullmatch(r"[\w:-]+", each)][:3]:
            if word != "--release" and (risk := risk_of(word)):
                self.concern(risk, f"is told to {word}, which does not sound ordinary")
        if {"migrate", "zero"}.issubset(arguments):
            self.concern("overwrite", "would undo every migration")
        for argument, following in pairwise([*arguments, ""]):
            option, _, attached = argument.partition("=")
            if option in OUTPUT_OPTIONS and self.find(attached or following).kind == "file":
                self.write(attached or following)

    def _unlisted(self, name: str, value: str) -> None:
        if "strict" in self.usage.traits or UNKNOWN in name or NAME in name:
            self.hides_calls(f"is given {name}, an option that cannot be judged")
        elif self.usage.operands[0] in ("host", "remote"):
            return
        elif "reads" not in self.usage.traits and COMMAND_LIKE.search(value):
            self.hides_calls(f"may run a command that is given with {name}")
        elif attached := value or (name[2:] if name[1] != "-" else ""):
            self.take("read", attached)

    def _contact(self, address: str, *, bare: bool) -> None:
        machine = MACHINE.fullmatch(address)
        is_bare_host = bare and re.search("[.@]", address)
        if url := URL.search(address):
            self.send(url[1])
        elif machine and ((machine[2] or "").startswith(":") or is_bare_host):
            self.send(machine[1])
        elif not self.concerns:
            self.read(address)
