"""The git subcommands whose effect depends on more than a role for each argument."""

import re

from domain.assessment.placeholders import UNKNOWN, is_known
from domain.assessment.programs.invocation import Invocation

HARMLESS_SETTING = re.compile(
    r"""(user\.(name|email)|color\.\w+|advice\.\w+|init\.defaultbranch|pull\.(rebase|ff)
    |core\.(quotepath|autocrlf|filemode|abbrev))=.*
    |(core\.(pager|editor)|pager\.\w+)=(cat|true|false|)|(commit|tag)\.gpgsign=false""",
    re.X | re.I,
)


def configure(git: Invocation, setting: str) -> None:
    if not HARMLESS_SETTING.fullmatch(setting):
        git.hides_calls(f"would set {setting.partition('=')[0]}, which can make git run commands")


def config(git: Invocation) -> None:
    operands = git.given.operands
    writes = any(re.match("--(un|rem|ren|rep|ad)", name) for name, _ in git.given.options)
    gets = git.given.has("--get", "--get-all", "--get-regexp") or operands[:1] == ["get"]
    is_query = gets or (len(operands) < 2 and operands != ["edit"])
    if writes or not is_query or not all(map(is_known, operands)):
        git.change()
        configure(git, "=".join(operands))


def fetch(git: Invocation) -> None:
    git.take_operands()
    if any(operand.startswith("+") for operand in git.given.operands):
        git.concern("overwrite", "would force a branch to another commit")


def checkout(git: Invocation) -> None:
    """Judges `git checkout`.

    An operand that could be a path counts as one, which is overwritten.
    """
    operands = git.given.operands
    for index, operand in enumerate(operands):
        is_pathspec = re.search(r"[*?\[\\]|^:", operand) or git.given.has("--") or index
        if UNKNOWN in operand or not git.given.has("-b"):
            git.read(operand)
            if is_pathspec or git.find(operand).kind != "missing":
                git.findings.paths.append(operand)
                git.concern("overwrite", f"would discard the changes to {operand}")


def restore(git: Invocation) -> None:
    git.take_operands()
    if not git.given.has("-S", "--staged") or _negates(git):
        git.findings.paths += git.given.operands
        git.concern("overwrite", f"would discard the changes to {', '.join(git.given.operands)}")


def remove(git: Invocation) -> None:
    keeps_files = git.given.has("--cached") and not _negates(git)
    for operand in git.given.operands:
        (git.read if keeps_files else git.delete)(operand)


def apply(git: Invocation) -> None:
    git.take_operands()
    if _negates(git) or not git.given.has("--check", "--stat", "--numstat"):
        git.concern("opaque", "would apply a patch, which can delete or replace files")


def _negates(git: Invocation) -> bool:
    """Returns whether another option may cancel the one that made the call harmless."""
    return any(re.match("--(no-|ap)", option) for option, _ in git.given.options)


def name(git: Invocation) -> None:
    """Judges `git branch` and `git tag`, which only list unless given a name or an edit."""
    git.take_operands()
    edits = any(re.match("-u|--(set|un|ed)", option) for option, _ in git.given.options)
    if edits or (git.given.operands and not git.given.has("-l", "--list")):
        git.change()


def reflog(git: Invocation) -> None:
    git.take_operands()
    if {"expire", "delete", "drop", "write"}.intersection(git.given.operands):
        git.concern("delete")
