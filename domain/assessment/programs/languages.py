"""Programs whose arguments are code, or other commands."""

import re

from domain.assessment.placeholders import NAME, NUMBER, UNKNOWN, is_known
from domain.assessment.programs.invocation import Invocation

_BRACKET = r"\[\^?+\]?+(?:\[:\w+:\]|[^\]\[\n]|\[(?![.:=]))*+\]"
_ADDRESS = rf"(?:[\d{NUMBER}]++(?:~\d++)?|\$|[+~]\d++|/(?:\\.|{_BRACKET}|[^/\\\[\n])*+/I?)"
_REPLACEMENT = r"(?:\\[\s\S]|(?!\1)[^\\\n])*+"
SED_COMMAND = re.compile(
    rf"""[\s;]*+(?:{_ADDRESS}(?:,{_ADDRESS})?)?[ !]*+(?:
        s([/|\#,:@!%~_+])(?:\\.|{_BRACKET}|(?!\1)[^\\\[\n])*+\1{_REPLACEMENT}\1[gpiImM\d]*+
        |[aic](?:\\[\s\S]|[^\\\n])*+
        |[:btT]\ *+\w*+(?=[\s;}}]|\Z)
        |[pdqnNgGhHxDPl={{}}]
    )[\s;]*+""",
    re.X,
)
SED_EMPTIES = re.compile(r"(?:1,\$)? *(?:d|c.*|s(.)\^?\.[*+]\$?\1\1g?)", re.S)
AWK_REACHES_OUT = re.compile(r"system|getline|ARGV|SYMTAB|extension|@|\\\n")
AWK_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
ONLY_BASH = re.compile(r"\[\[|(?<!\$)\(\(|\$'[^']*+(?<=\\)'|&>")
SHELL_OPTIONS = {"pipefail", "errexit", "nounset", "xtrace"}


def sed(call: Invocation) -> None:
    scripts, files = call.given.values("-e", "--expression"), call.given.operands
    if not scripts:
        scripts, files = files[:1], files[1:]
    if not all(map(_only_edits, scripts)):
        call.concern("opaque", "has a script that may write files or run commands")
    suffixes = call.given.values("-i", "--in-place")
    if not all(re.fullmatch(r"[\w.~-]*", suffix) for suffix in suffixes):
        call.concern("opaque", "would keep a backup in a place that cannot be judged")
    discards = call.given.has("-n", "--quiet", "--silent") or _empties("\n".join(scripts))
    for path in files:
        call.take(("write" if discards else "edit") if suffixes else "read", path)
        for suffix in filter(None, suffixes):
            call.write(path + suffix)


def _empties(script: str) -> bool:
    """Returns whether a sed script has a top-level command that replaces every line."""
    at = depth = 0
    while command := SED_COMMAND.match(script, at):
        at, text = command.end(), command[0].strip("; \t\n")
        if not depth and SED_EMPTIES.fullmatch(text):
            return True
        depth += text.endswith("{") - (text == "}")
    return False


def _only_edits(script: str) -> bool:
    at = 0
    while command := SED_COMMAND.match(script, at):
        at = command.end()
    return at == len(script) and is_known(script.replace(NUMBER, ""))


def awk(call: Invocation) -> None:
    call.take_operands()
    program = "".join(call.given.operands[:1])
    # A quote within a /regex/ starts no string, so strings are told apart only where there is none.
    code = program if re.search(r"[/#]", program) else AWK_STRING.sub("", program)
    redirects = re.search(r"[>|]", code.partition("print")[2])
    if redirects or AWK_REACHES_OUT.search(program) or not is_known(program):
        call.concern("opaque", "has a program that may write files or run commands")


def shell(call: Invocation) -> None:
    if not SHELL_OPTIONS.issuperset(call.given.values("-o")):
        call.hides_calls("is given an option that changes how it reads commands")
    operands = call.given.operands
    if call.given.has("-c") and operands and not operands[0].startswith(("+", "-")):
        call.wrapped = True
        if call.name not in ("bash", "zsh") and ONLY_BASH.search(operands[0]):
            call.hides_calls("is given syntax that bash and other shells read differently")
        call.runner.source(operands[0], call.cwd, operands[1:])
    elif operands:
        call.take_operands()
    else:
        call.hides_calls("would run commands from its input")
        call.runner.source(call.stdin if is_known(call.stdin) else "", call.cwd, [])


def evaluate(call: Invocation) -> None:
    """Judges `eval`, `trap` and `watch`.

    Their table entry already makes them a concern, so this only finds the calls that can be seen,
    for rules to deny.
    """
    if is_known(code := " ".join(call.given.operands)):
        call.runner.source(code, call.cwd, [])


def source(call: Invocation) -> None:
    path = "".join(call.words[:1])
    call.run_script(path, call.words[1:])
    if not path.endswith("/bin/activate"):
        call.hides_calls(f"would let {path} change the shell itself")


def xargs(call: Invocation) -> None:
    item, argv = NAME if call.stdin == NAME else UNKNOWN, call.given.operands or ["echo"]
    call.stdin = UNKNOWN
    if marks := call.given.values("-I"):
        call.run([word.replace(marks[-1], item) for word in argv])
    else:
        call.run([*argv, item, item])  # They stand for any number.
    call.printed = UNKNOWN


def test(call: Invocation) -> None:
    """Judges `test`. Only the operands of file tests are paths, and `-v` evaluates a subscript."""
    for operator, operand in zip(["", *call.words], call.words, strict=False):
        if re.fullmatch("-[a-hkprsuwxGLNOS]|-nt|-ot|-ef", operator) and operator != "-a":
            call.read(operand)
        may_be_v = operator == "-v" or (operator.startswith(UNKNOWN) and call.name != "[[")
        if may_be_v and ("[" in operand or UNKNOWN in operand):
            call.hides_calls()


def printf(call: Invocation) -> None:
    """Judges `printf`, whose `-v` and `%n` set variables."""
    form = " ".join(call.words[: 1 + (call.words[:1] == ["--"])])
    if re.search(rf"^-v|^{UNKNOWN}|%[^a-zA-Z%]*+n", form):
        call.hides_calls()
