"""Programs that move, copy, pack or find files."""

import posixpath
import re

from domain.assessment.patches import judge_patch
from domain.assessment.placeholders import NAME, UNKNOWN
from domain.assessment.programs.invocation import Invocation

FIND_TEXT = re.compile(
    r"-(i?(name|path|wholename|regex|lname)|x?type|(max|min)depth|[acm](time|min)|size|perm|user"
    r"|group|links|inum|regextype|printf|newer[acm]t)"
)
FIND_FLAG = re.compile(
    r"-(a|o|and|or|not|print0?|ls|prune|quit|empty|depth|xdev|true|false|readable|writable"
    r"|executable|newer|samefile|[HLP])"
)


def transfer(call: Invocation) -> None:
    """Judges `cp`, `mv`, `ln` and `git mv`."""
    sources, folders = list(call.given.operands), call.given.values("-t", "--target-directory")
    program, is_symbolic = call.name.split()[-1], call.given.has("-s", "--symbolic")
    if not folders and len(sources) < 2:
        call.concern("opaque", "is given no target that can be judged")
        return
    target = folders[-1] if folders else sources.pop()
    is_folder = call.find(target).kind == "folder" or bool(folders) or len(sources) > 1
    into = is_folder and not call.given.has("-T", "--no-target-directory")
    for source in sources:
        name = posixpath.basename(source.rstrip("/"))
        destination = posixpath.join(target, name) if into else target
        if is_symbolic:
            call.link(posixpath.join(posixpath.dirname(destination), source), destination)
        else:
            {"cp": call.copy, "mv": call.move, "ln": call.link}[program](source, destination)


def tee(call: Invocation) -> None:
    for path in call.given.operands:
        call.take("edit" if call.given.has("-a", "--append") else "write", path)


def tar(call: Invocation) -> None:
    call.take_operands()
    for archive in call.given.values("-f", "--file"):
        if ":" in archive:
            call.send(archive.partition(":")[0])
        elif call.given.has("-c", "--create"):
            call.write(archive)
    if call.given.has("-x", "--extract") and not call.given.has("-O"):
        _unpack(call, call.given.values("-C", "--directory"))
    elif not call.given.has("-c", "--create", "-t", "--list", "-O"):
        call.concern("opaque")


def unzip(call: Invocation) -> None:
    call.take_operands()
    if not call.given.has("-l", "-t", "-p", "-v"):
        _unpack(call, call.given.values("-d"))


def _unpack(call: Invocation, folders: list[str]) -> None:
    """Judges unpacking an archive. Its contents are unknown, so only a new folder is harmless."""
    for folder in folders or ["."]:
        found = call.edit(folder)
        is_new = found and call.disk.before(found.real).kind == "missing" and not call.disk.copies
        if found and not (is_new or call.disk.is_scratch(found.real)):
            call.concern("overwrite", f"would unpack over whatever is in {folder}")


def mktemp(call: Invocation) -> None:
    for template in call.given.operands:
        call.alter(template)
    if not call.given.operands and "/tmp" in call.disk.scratch:
        call.printed = "/tmp/tmp.XXXXXXXXXX"


def apply_patch(call: Invocation) -> None:
    judge_patch(call, "\n".join(call.words) or call.stdin)


def find(call: Invocation) -> None:
    words = call.words[::-1]
    while words:
        word = words.pop()
        if FIND_TEXT.fullmatch(word):
            del words[-1:]
        elif word == "-delete":
            call.concern("delete", "would delete the files that it finds")
        elif word in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            call.concern("overwrite", "would write what it finds to a file")
        elif word in ("-exec", "-execdir", "-ok", "-okdir"):
            argv: list[str] = []
            while words and (each := words.pop()) != ";" and (each, argv[-1:]) != ("+", [NAME]):
                argv.append(each.replace("{}", NAME if word == "-exec" else UNKNOWN))
            changes = call.findings.changes
            call.run(argv)
            if call.findings.changes > changes or word != "-exec":
                call.concern("opaque", "would run a command that changes things on what it finds")
        elif not word.startswith("-"):
            call.read(word)
        elif not FIND_FLAG.fullmatch(word):
            call.hides_calls(f"is given {word}, an option that cannot be judged")
    call.printed = UNKNOWN
