"""Predicts what a command would print, where possible, for `$(…)`, `xargs` and `read`."""

import posixpath
import re

from domain.assessment.placeholders import NAME, NUMBER, UNKNOWN, is_known
from domain.assessment.programs.invocation import Invocation

_OPERANDS = r"( [^- ]\S*+)*+"
LISTS = re.compile(
    rf"""find(\ (?!-f?printf|-f?ls|-exec|-ok)\S*+)*+
    |ls(\ -[1dtr]+)*{_OPERANDS}
    |(grep|rg|git\ grep)(\ -[rRiEFw]+)*\ (-[rRiEFw]*l[rRiEFwZ0]*|--files)
        (\ (--(in|ex)clude\S*+|-[rigt0Z]|--type|--glob|[^- ]\S*+))*+
    |git\ (ls-files|diff\ (--cached\ |--staged\ |[^- ]\S*+\ )?--name-only|merge-base|describe
        |rev-parse|branch\ --show-current)
        (\ (-[zmo]|--|--(cached|short|abbrev-ref|tags|always|diff-filter=\w+)|[^- ]\S*+))*+
    |go\ list{_OPERANDS}""".replace("( [", r"(\ ["),
    re.X,
)
FILTERS = re.compile(r"(sort|head|tail)( -[unrz]| -?\d+)*|uniq|grep( -[viEF]+)* [^- ]\S*")
IN_GIT = re.compile(r"(find|ls) (\S*/)?\.git\b")
COUNTS = re.compile(r"nproc|wc -[lcw]|id -[ug]|date \+(%[YmdHMSs])+")


def printed_by(call: Invocation) -> str:
    words = call.words
    line = " ".join([call.name, *(word.replace(" ", "_") for word in words)])
    if call.name == "echo" and not re.search(r"^echo -|\\", line):
        return " ".join(words) + "\n"
    if re.fullmatch(r"(dir|base)name [^- ]\S*(?<!/)", line) and is_known(line):
        folder, name = posixpath.split(words[0])
        return name if call.name == "basename" else folder or "."
    if line == "cat" or (call.stdin == NAME and FILTERS.fullmatch(line)):
        return call.stdin
    if line == "pwd":
        return call.cwd
    if line == "git rev-parse --show-toplevel":
        return call.disk.worktree
    if COUNTS.fullmatch(line):
        return NUMBER
    if re.fullmatch(r"seq( \d+)+", line):
        return f"{NUMBER}\n{NUMBER}"
    if LISTS.fullmatch(line) and not call.concerns and not IN_GIT.match(line):
        looks_like_option = any(re.search(r"(^|\s)-", name) for name in call.disk.names(call.cwd))
        return UNKNOWN if looks_like_option or call.disk.links else NAME
    return call.printed
