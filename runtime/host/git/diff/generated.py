"""Finds generated files, which a diff folds.

The base commit's attributes decide, so that a change cannot hide itself.
"""

import re
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from runtime.host.git.command import git, git_bytes

USUAL = re.compile(
    r"(\.(lock|lockfile|min\.js|min\.css|js\.map|css\.map)"
    r"|(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json"
    r"|go\.sum|Package\.resolved|\.terraform\.lock\.hcl))\Z"
)
DEPTH_MAX = 32
"""No `.gitattributes` is looked for deeper than this, which bounds the command line."""
MEANINGS = {"set": True, "true": True, "unset": False, "false": False}


def generated(store: Path, base: str, names: set[str]) -> set[str]:
    marked = _attribute(store, base, names) if names else {}
    return {name for name in names if MEANINGS.get(marked.get(name, ""), USUAL.search(name))}


def _attribute(store: Path, base: str, names: set[str]) -> dict[str, str]:
    """Returns each file's `linguist-generated` attribute at the base commit.

    A bare repository reads attributes only from an index, so this makes one with just those files.
    """
    folders = {up for name in names for up in PurePosixPath(name).parents[-DEPTH_MAX:]}
    places = (str(each / ".gitattributes") for each in folders)
    if not (files := git_bytes(store, "ls-tree", "-z", base, "--", *places)):
        return {}
    with TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(store, "update-index", "-z", "--index-info", stdin=files, env=env)
        asked = ("check-attr", "--cached", "-z", "linguist-generated", "--", *names)
        fields = git(store, *asked, env=env).split("\0")
    return dict(zip(fields[::3], fields[2::3], strict=False))
