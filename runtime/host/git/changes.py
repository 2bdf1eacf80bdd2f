"""The difference between two trees in the mirror: for people, for prompts and for gates."""

from functools import lru_cache
from pathlib import Path
from typing import assert_never

from domain.run.outcomes import Snapshot
from domain.values import Value
from runtime.host.git.diff.lines import follow, read
from runtime.host.git.diff.page import page
from runtime.host.git.running import git_bytes, shown
from schemas.host.diff import Diff, DiffQuery, Follow, Read
from schemas.host.orders import Compare

TEXT_BYTES_MAX = 190_000


def changes(mirror: Path, query: DiffQuery) -> Value:
    match query:
        case Diff():
            return page(mirror, query)
        case Read():
            return read(mirror, query)
        case Follow():
            return follow(mirror, query)
        case _:
            assert_never(query)


@lru_cache(maxsize=64)
def describe(mirror: Path, base: str, snapshot: Snapshot) -> tuple[str, str]:
    """The diff and the commits as text, for prompts and artifacts."""
    diff = git_bytes(mirror, "diff-tree", "-r", "-M", "-p", base, snapshot.tree)
    log = b""
    if snapshot.head != base:
        log = git_bytes(mirror, "log", "-200", "--format=%H %s", f"{base}..{snapshot.head}")
    cut = "\n[The diff is cut here. The rest is in the worktree.]\n" * (len(diff) > TEXT_BYTES_MAX)
    return shown(diff[:TEXT_BYTES_MAX]) + cut, shown(log[:TEXT_BYTES_MAX])


def faults(mirror: Path, order: Compare) -> list[str]:
    def touched(globs: tuple[str, ...]) -> list[str]:
        specs = (f":(glob){glob}" for glob in globs)
        arguments = ("diff-tree", "-r", "-z", "--name-only", order.old, order.new, "--", *specs)
        listed = git_bytes(mirror, *arguments, env={"GIT_LITERAL_PATHSPECS": "0"})
        return [shown(name) for name in listed.split(b"\0") if name]

    found = []
    if order.must_touch and not touched(order.must_touch):
        found.append(f"Nothing was changed in {', '.join(order.must_touch)}.")
    if order.must_not_touch and (names := touched(order.must_not_touch)):
        found.append(f"These may not be changed: {', '.join(names[:50])}")
    return found
