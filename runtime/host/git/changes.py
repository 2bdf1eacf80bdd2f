"""The difference between two trees in the mirror, a page of files at a time."""

import os
from functools import lru_cache
from pathlib import Path

from domain.run.outcomes import Snapshot
from runtime.host.git.running import git_bytes, shown
from schemas.host.diff import ChangedFile, Changes, Diff
from schemas.host.orders import Compare

FILES_PER_PAGE = 50
LINES_MAX, BYTES_MAX = 800, 100_000
TEXT_BYTES_MAX = 190_000
ALONE = 50
"""How many times larger a patch may be when its file is asked for alone."""
MODES = {"100644": "plain file", "100755": "executable", "120000": "symlink", "160000": "submodule"}
STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}


def changes(mirror: Path, query: Diff) -> Changes:
    listed = _list(mirror, query)
    wanted = [each for each in listed if query.path in (None, each[0].path)]
    scale = 1 if query.path is None else ALONE
    files = []
    for file, names in wanted[query.offset : query.offset + FILES_PER_PAGE]:
        patch = None
        if (file.added or 0) + (file.removed or 0) <= LINES_MAX * scale:
            patch = git_bytes(
                mirror, "diff-tree", "-r", "-M", "-p", query.old, query.new, "--", *names
            )
            if file.status != "modified":  # A folder of the same name may have taken its place.
                patch = patch.partition(b"\ndiff --git ")[0]
        fits = patch is not None and len(patch) <= BYTES_MAX * scale
        files.append(file.but(patch=patch.decode(errors="replace")) if patch and fits else file)
    return Changes(
        files=tuple(files),
        total=len(listed),
        added=sum(file.added or 0 for file, _ in listed),
        removed=sum(file.removed or 0 for file, _ in listed),
    )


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


def _list(mirror: Path, query: Diff) -> list[tuple[ChangedFile, list[str]]]:
    """With -z, git gives all the raw records, then the counts in the same order."""
    output = git_bytes(
        mirror, "diff-tree", "-r", "-M", "-z", "--raw", "--numstat", query.old, query.new
    )
    fields = iter(output.split(b"\0")[:-1])
    records: list[tuple[str, str | None, list[bytes]]] = []
    files: list[tuple[ChangedFile, list[str]]] = []
    for field in fields:
        if field.startswith(b":"):
            old, new, _, _, status = field[1:].decode().split()
            mode = MODES.get(new) if old != new and (old, new) != ("000000", "100644") else None
            letter = status[0]
            records.append((letter, mode, [next(fields) for _ in range(2 if letter == "R" else 1)]))
            continue
        letter, mode, names = records[len(files)]
        added, removed, name = field.split(b"\t", 2)
        if not name:
            next(fields), next(fields)
        file = ChangedFile(
            path=shown(names[-1]),
            old_path=shown(names[0]) if letter == "R" else None,
            status=STATUSES.get(letter, "modified"),
            mode=mode,
            added=None if added == b"-" else int(added),
            removed=None if removed == b"-" else int(removed),
        )
        files.append((file, [os.fsdecode(each) for each in names]))
    return files
