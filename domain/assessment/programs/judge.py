"""Judges one simple command: which program it is, and what that does with its arguments."""

import posixpath
import re
from collections.abc import Callable

from domain.assessment.findings import Findings
from domain.assessment.place import GLOB, Disk
from domain.assessment.placeholders import Unreadable, is_known
from domain.assessment.programs import files, git, languages, runners
from domain.assessment.programs.catalog import USAGES, is_listed, listed_name
from domain.assessment.programs.invocation import Invocation, JudgeSource
from domain.assessment.programs.loopback import usage_on_loopback
from domain.assessment.programs.output import printed_by

DEPTH_MAX = 24
SYSTEM_FOLDER = re.compile(r"(/(usr|opt|snap|nix)(/.*)?)?/s?bin")
INSTALLED_FOLDER = re.compile(r".*(/node_modules/\.bin|venv/bin)")
PROGRAM = re.compile(r"\[\[?|[^\s=\[-][^\s=\[]*")
SUBCOMMAND = re.compile(r"[a-z][a-z0-9-]*")
DOTTED_TASK = re.compile(r"[a-z]+(\.[a-z]+)+")
SPECIAL: dict[str, Callable[[Invocation], None]] = {
    **dict.fromkeys(("cp", "mv", "ln", "git mv"), files.transfer),
    **dict.fromkeys(("sh", "bash", "dash", "zsh", "ash", "ksh"), languages.shell),
    **dict.fromkeys(("awk", "gawk", "mawk", "nawk"), languages.awk),
    **dict.fromkeys(("eval", "trap", "watch"), languages.evaluate),
    **dict.fromkeys(("test", "[", "[["), languages.test),
    **dict.fromkeys(("source", "."), languages.source),
    **dict.fromkeys(("git branch", "git tag"), git.name),
    **dict.fromkeys(("git fetch", "git pull"), git.fetch),
    **dict.fromkeys(("task", "go-task"), runners.go_task),
    **dict.fromkeys(("mise run", "mise r", "mise tasks run"), runners.mise_run),
    **dict.fromkeys(("mise exec", "mise x"), runners.mise_exec),
    "apply_patch": files.apply_patch,
    "find": files.find,
    "mktemp": files.mktemp,
    "printf": languages.printf,
    "sed": languages.sed,
    "tar": files.tar,
    "tee": files.tee,
    "unzip": files.unzip,
    "xargs": languages.xargs,
    "git apply": git.apply,
    "git checkout": git.checkout,
    "git config": git.config,
    "git reflog": git.reflog,
    "git restore": git.restore,
    "git rm": git.remove,
}
WITHOUT_OPTIONS = {"find", "test", "[", "[[", "apply_patch", "printf"}
VERSION_FLAGS = {"python": "-V", **dict.fromkeys(("node", "ruby", "perl", "php"), "-v")}
USUAL_TASKS = {"test", "install", "build", "type", "watch", "coverage"}
RUN_TASKS_DIRECTLY = {"yarn", "pnpm", "bun"}
BUILD_FILES = {
    r"g?make": r"(gnu)?makefile|.*\.mk",
    r"just": r"\.?justfile",
    r"(go-)?task": r"taskfile(\.dist)?\.ya?ml",
    r"mise( .*)?": r"\.?mise(\.\w+)*\.toml",
    r"mage|poe|inv(oke)?|cargo make": r"magefile\.go|(pyproject|makefile)\.toml|tasks\.py",
    r"deno task": r"deno\.jsonc?|package\.json",
    r"rake|rails": r"rakefile|.*\.rake",
    r"(npm|pnpm|yarn|bun) (run|run-script|test|t|start)": r"package\.json",
}


class Judge:
    def __init__(self, disk: Disk, findings: Findings, source: JudgeSource) -> None:
        self.disk, self.findings, self.source = disk, findings, source
        self._depth = 0

    def call(self, argv: list[str], cwd: str, stdin: str) -> str:
        """Records a call, and then the calls that it wraps. Returns what the call would print."""
        self._depth += 1
        if self._depth > DEPTH_MAX:
            raise Unreadable("it is nested too deeply")
        call, position = Invocation(argv, cwd, stdin, self), len(self.findings.calls)
        _program(call)
        if call.concerns or not (call.wrapped and "wraps" in call.usage.traits):
            names = call.name.split(" ") if is_listed(call.name.split(" ")[0]) else [call.name]
            call.record([*names, *call.words], _scope(call), len(names), call.cwd)
            self.findings.calls.insert(position, self.findings.calls.pop())
        self._depth -= 1
        return printed_by(call)


def _program(call: Invocation) -> None:
    path = call.name
    folder, name = posixpath.split(path)
    if not (is_known(name) and PROGRAM.fullmatch(name)) or GLOB.search(path):
        call.findings.give_up("which program it runs cannot be told from its text")
        return
    real_folder = call.find(folder).real
    is_system = is_known(folder) and SYSTEM_FOLDER.fullmatch(posixpath.normpath(folder))
    if folder and not (is_system and not call.disk.is_own(real_folder)):
        call.change()
        is_fresh = f"{real_folder}/{name}" in call.disk.written
        if INSTALLED_FOLDER.fullmatch(real_folder) and not is_fresh:
            call.read(folder)
        else:
            call.run_script(path, [] if is_listed(name) else call.words)
            name = name if is_listed(name) else posixpath.basename(call.find(path).real)
            if not is_listed(name):
                return
    if name.startswith("git-") and f"git {name[4:]}" in USAGES:
        name, call.words = "git", [name[4:], *call.words]
    call.name = name
    if is_listed(name):
        _listed(call, listed_name(name))
    elif name.endswith((".py", ".rb")) and call.find(name).kind == "file":
        call.run_script(name, call.words)  # As `uv run` and `bundle exec` take it.
    else:
        _unfamiliar(call)


def _listed(call: Invocation, entry: str) -> None:
    local = usage_on_loopback(entry, call.words) if call.disk.has_private_network else None
    usage = local or USAGES[entry]
    asks_version = [VERSION_FLAGS.get(entry, "--version")]
    if call.words in (asks_version, ["--version"], ["--help"]) and "!opaque" not in usage.traits:
        return
    call.words = _in_common_form(entry, call.words)
    if entry not in WITHOUT_OPTIONS:
        call.follow(usage)
    _build_file(call, entry)
    operands, roles = call.given.operands, usage.roles(call.given)
    for setting in call.given.values("-c") if entry == "git" else ():
        git.configure(call, setting)
    if modules := call.values_of("module"):
        call.name, call.words = f"{call.name} -m {modules[0]}", operands
        _module(call, modules[0])
    elif entry in SPECIAL:
        SPECIAL[entry](call)
    elif roles[0] == "subcommand":
        _subcommand(call, entry)
    elif roles[-1] == "task":
        _task(call, operands[len(roles) - 1 :])
    else:
        call.take_operands()


def _build_file(call: Invocation, entry: str) -> None:
    """Adds a concern if the command itself wrote the build file, which then cannot be judged."""
    for programs, names in BUILD_FILES.items():
        written = map(posixpath.basename, call.disk.written)
        if re.fullmatch(programs, entry) and any(re.fullmatch(names, n, re.I) for n in written):
            call.concern("opaque", "would run code that the command itself supplies")


def _in_common_form(entry: str, words: list[str]) -> list[str]:
    """Normalises arguments: `tar cfz` becomes `tar -czf`, and `cargo +nightly` becomes `cargo`."""
    first = "".join(words[:1])
    if entry == "tar" and re.fullmatch("[a-zA-Z]+", first):
        letters = sorted(first.replace("C", "?"), key=lambda letter: letter == "f")
        return ["-" + "".join(letters), *words[1:]]
    return words[1:] if entry == "cargo" and re.fullmatch(r"\+[\w.-]+", first) else words


def _subcommand(call: Invocation, entry: str) -> None:
    operands = call.given.operands
    if not operands or call.given.has("--"):
        if "reads" not in call.usage.traits:
            call.change()
        if not operands or entry == "git stash":
            return
    name, subcommand = operands[0], f"{entry} {operands[0]}"
    if not is_known(name):
        call.hides_calls("is given a subcommand that is known only when it runs")
    elif subcommand in USAGES and " " not in name:
        call.name, call.words = f"{call.name} {name}", operands[1:]
        _listed(call, subcommand)
    else:
        call.words = operands
        if entry == "mise":
            runners.mise_run(call)
        elif entry in RUN_TASKS_DIRECTLY:
            _build_file(call, f"{entry} run")
            _task(call, operands)
        else:
            _unfamiliar(call)


def _task(call: Invocation, argv: list[str]) -> None:
    """Judges a script in the project's manifest or, failing that, a program of that name."""
    call.change()
    if not argv:
        return
    name, *arguments = argv
    if is_listed(name) and name not in USUAL_TASKS:
        call.run(argv)
    elif re.search(r"\.(py|[cm]?[jt]s)$|/", name):
        call.tasks.append(name)
        call.run_script(name, arguments)
    else:
        call.run_target(name)
        call.pass_on(arguments)


def _module(call: Invocation, module: str) -> None:
    package = module.partition(".")[0]
    places = (package, f"{package}.py", f"src/{package}")
    if is_listed(module):
        _listed(call, listed_name(module))
    elif is_known(module) and any(call.find(each).kind != "missing" for each in places):
        call.run_script(module.replace(".", "/") + ".py", call.words)
    else:
        call.pass_on([module])
        _unfamiliar(call)


def _unfamiliar(call: Invocation) -> None:
    """Judges an unlisted program.

    A grant may allow it, so its arguments raise their own concerns.
    """
    words = call.words
    call.pass_on(words)
    if words and DOTTED_TASK.fullmatch(words[0]) and call.find(words[0]).kind == "missing":
        call.pass_on(words[0].split("."))
    names = (posixpath.basename(word.split(" ")[0]) for word in words)
    if any(_does_harm(name) for name in names):
        call.hides_calls("may run the command that it is given")
    if words and SUBCOMMAND.fullmatch(words[0]):
        call.name, call.words = f"{call.name} {words[0]}", words[1:]
    call.concern("unknown")


def _does_harm(program: str) -> bool:
    usage = USAGES.get(listed_name(program))
    runs = {"git", "sh", "bash", "python", "node", "mv", "cp", "tee", "xargs"}
    sends = usage and ("!send" in usage.traits or "delete" in usage.operands)
    return bool(sends) or listed_name(program) in runs


def _scope(call: Invocation) -> str:
    runs_script = call.usage.roles(call.given)[0] == "script" and " -m " not in call.name
    is_file = runs_script and not call.values_of("code") and not call.wrapped
    return " ".join([call.name, *call.given.operands[:is_file], *call.tasks])
