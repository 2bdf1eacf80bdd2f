"""The files that git ignores: those that tools build, and those that a backup has brought."""

import tarfile
from contextlib import suppress
from pathlib import Path

BUILT = (".venv/", "node_modules/", "__pycache__/", ".pytest_cache/", "*.egg-info/")
"""Built folders count as no change, and can be built again."""
INSTALLED = (*BUILT, "target/")
NOT_INSTALLED = (".", *(f":(exclude,glob)**/{each}**" for each in INSTALLED))
"""Git's pathspecs for everything else."""


def unpack(tar: Path, worktree: Path, under: str = "") -> None:
    """No agent may have been in the worktree yet."""
    with tarfile.open(tar) as files:
        wanted = (each for each in files if Path(each.name).is_relative_to(under))
        files.extractall(worktree, wanted, filter=_plain_file)


def _plain_file(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """An agent chose these, so no link and no part of a repository is among them."""
    with suppress(tarfile.FilterError):
        if member.isreg() and ".git" not in Path(member.name.lower()).parts:
            return tarfile.data_filter(member, folder)
    return None
