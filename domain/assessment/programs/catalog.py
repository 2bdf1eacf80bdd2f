"""Finds a program in the tables."""

import re

from domain.assessment.programs.git_table import GIT
from domain.assessment.programs.system import SYSTEM
from domain.assessment.programs.toolchains import TOOLCHAINS

USAGES = SYSTEM | TOOLCHAINS | GIT
VERSIONED = re.compile(r"(python|pip|ruby|perl|php|gcc|g\+\+|clang)-?[\d.]+|(mkfs)\.\w+")


def listed_name(program: str) -> str:
    """Returns a program's name in the tables: `python` for `python3.11`, `jest` for `jest@29`."""
    versioned = VERSIONED.fullmatch(program)
    return versioned[1] or versioned[2] if versioned else re.sub(r"@[\w.^]+$", "", program)


def is_listed(program: str) -> bool:
    return " " not in program and listed_name(program) in USAGES
