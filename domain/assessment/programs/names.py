"""Guesses from its name whether a target, script, subcommand or tool is risky."""

import re

from domain.assessment.findings import Kind

_RISKY: dict[Kind, str] = {
    "delete": """clean cleanup cleanall distclean realclean clobber mrproper clear del delete
        destroy drop erase flush nuke prune purge remove rimraf rm rmi teardown trash uninstall
        unlink wipe""",
    "overwrite": "downgrade overwrite reset restore revert rollback truncate",
    "send": "curl deploy email login mail notify publish release send ship unpublish upload",
    "push": "push",
    "sudo": "sudo",
    "opaque": "dbshell eval exec shell",
}
RISKY = {word: kind for kind, words in _RISKY.items() for word in words.split()}
_ORDINARY = """all analyze assemble audit bench benchmark build bundle check checks checkstyle ci
    classes clippy codegen compile cov coverage debug default dependencies dependency deps dev doc
    docs e2e eslint fix fmt format gen generate help install integration jar javadoc jest lint mypy
    package prettier preview pytest rspec rubocop ruff serve setup spec spotless start style tasks
    test tests tidy tsc type typecheck types unit validate venv verify vet vitest watch"""
ORDINARY = set(_ORDINARY.split())


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+", name)]


def risk_of(name: str) -> Kind | None:
    """Returns the concern that a name suggests, if any.

    `test_delete.py` only tests deleting and `build:release` only builds, but `test:clean` still
    cleans.
    """
    words = words_of(name)
    if re.search(r"^test_|[._](test|spec)\.", name):
        return None
    if len(words) == 2 and words[1] == "release" and words[0] in ("build", "assemble"):
        return None
    return next((RISKY[word] for word in words if word in RISKY), None)


def is_ordinary(target: str) -> bool:
    return bool(ORDINARY.intersection(words_of(target))) or target.endswith(".o")
