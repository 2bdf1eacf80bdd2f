"""A made-up worktree. No test here runs a command or touches a file."""

import posixpath

import pytest

from domain.assessment import Found, Place

WORKTREE = "/work/tree"
NAMES = """a.txt b.txt README.md Makefile package.json main.c manage.py .gitignore data.tgz
    src/app.py tests/test_app.py scripts/test.sh scripts/build.js build/out.log .git/config
    .git/hooks/sample .venv/bin/activate node_modules/.bin/tsc"""
FILES = {f"{WORKTREE}/{name}" for name in NAMES.split()} | {"/etc/passwd", "/tmp/old.log"}
FOLDERS = {path[:at] or "/" for path in FILES for at, each in enumerate(path) if each == "/"}
LINKS = {
    f"{WORKTREE}/outside": "/etc",
    f"{WORKTREE}/inside": f"{WORKTREE}/a.txt",
    f"{WORKTREE}/to-scratch": "/tmp/old.log",
    f"{WORKTREE}/.venv/bin/python": "/usr/bin/python3",
}


def look(path: str) -> Found:
    real = LINKS.get(path, path)
    return Found("file" if real in FILES else "folder" if real in FOLDERS else "missing", real)


def names(folder: str) -> list[str]:
    entries = map(posixpath.split, (*FILES, *FOLDERS, *LINKS))
    return [name for parent, name in entries if parent == folder and name]


@pytest.fixture(scope="session")
def place() -> Place:
    return Place(WORKTREE, scratch=("/tmp",), look=look, names=names)
