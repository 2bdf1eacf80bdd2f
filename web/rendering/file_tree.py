"""Changed files as a tree of folders."""

from dataclasses import dataclass
from itertools import groupby

from schemas.host.diff import Changes, ListedFile

DEPTH_MAX = 8


@dataclass(frozen=True)
class Branch:
    name: str
    file: ListedFile | None = None
    children: tuple["Branch", ...] = ()


def outline(changes: Changes) -> tuple[Branch, ...]:
    """Returns the top level of the tree of changed files."""
    return _branches([(each.path.split("/"), each) for each in changes.outline], DEPTH_MAX)


def _branches(files: list[tuple[list[str], ListedFile]], depth: int) -> tuple[Branch, ...]:
    """Groups files by their first folder, relying on git's order to keep a folder's files together.

    A folder that holds only another folder is merged with it.
    """
    found: list[Branch] = []
    for folder, group in groupby(files, key=lambda f: f[0][0] if depth and f[0][1:] else None):
        if folder is None:
            found += [Branch("/".join(parts), file) for parts, file in group]
            continue
        children = _branches([(parts[1:], file) for parts, file in group], depth - 1)
        if len(children) == 1 and not children[0].file:
            found.append(Branch(f"{folder}/{children[0].name}", children=children[0].children))
        else:
            found.append(Branch(folder, children=children))
    return tuple(found)
