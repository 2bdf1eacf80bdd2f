"""What the host keeps: mirrors, and whatever lies in worktrees that no snapshot holds yet."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from commands.run.jobs.restoring import Unfinished
from domain.refusals import Refusal
from runtime.backup.archive import Archive, Writer, chunks_of
from runtime.host.git.ignored import NOT_INSTALLED
from runtime.host.git.mirror import Mirror
from runtime.host.git.running import NO_CONFIG, GitFailed, git, git_bytes
from runtime.host.git.worktree import Worktree
from runtime.host.places import Places

PACK_ALL = ("pack-objects", "-q", "--all", "--keep-unreachable", "--pack-loose-unreachable")
IGNORED = """
    unset GIT_LITERAL_PATHSPECS
    git ls-files -z --others --ignored --exclude-standard -- "$@" |
      tar -c --no-recursion --hard-dereference --ignore-failed-read --null -T - || [ $? = 1 ]
"""
"""tar exits with 1 if a file changes while it is read."""


async def capture(worktree: Worktree, archive: Writer, *, ignored: bool) -> Unfinished | None:
    """Leaves a snapshot in the mirror. What a check has written, to be undone, stays out."""
    if not ((notes := worktree.notes) and worktree.path.is_dir()):
        return None
    with worktree.onlooker() as onlooker:
        snapshot = notes.last if notes.restore and notes.is_undo else None
        if not notes.restore:
            with suppress(Refusal):  # A file can vanish while git reads it.
                snapshot = await onlooker.peek(notes)
            snapshot = snapshot or await onlooker.peek(notes)
        if ignored:
            with tempfile.TemporaryFile(dir=worktree.sandbox.temp) as files:
                await onlooker.run_script(IGNORED, NOT_INSTALLED, stdout=files)
                files.seek(0)
                archive.add(f"host/ignored/{worktree.run}.tar", chunks_of(files))
    return Unfinished(base=notes.base, snapshot=snapshot) if snapshot else None


def save_mirror(mirror: Mirror, archive: Writer) -> None:
    """The refs go first. A mirror prunes nothing, so the pack has all that they name."""
    folder = f"mirrors/{mirror.path.stem}"
    refs = git_bytes(mirror.path, "for-each-ref", "--format=%(objectname) %(refname)")
    archive.add(f"{folder}/packed-refs", [refs])
    if (shallow := mirror.path / "shallow").exists():
        archive.add(f"{folder}/shallow", [shallow.read_bytes()])
    command = ["git", f"--git-dir={mirror.path}", *PACK_ALL, "--delta-base-offset", "--stdout"]
    env = {"PATH": os.environ["PATH"], **NO_CONFIG}
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=env
    ) as run:
        assert run.stdout
        archive.add(f"{folder}/pack", chunks_of(run.stdout))
    if run.returncode:
        raise GitFailed(f"The mirror {mirror.path} cannot be read. Run `git fsck` there.")


def load_mirrors(archive: Archive, places: Places) -> None:
    for project in {name.split("/")[1] for name in archive.under("mirrors/")}:
        (mirror := places.mirror(project)).create()
        for name in ("shallow", "pack", "packed-refs"):
            if (member := f"mirrors/{project}/{name}") in archive.manifest.hashes:
                archive.extract(member, mirror.path / name)
        with (pack := mirror.path / "pack").open("rb") as objects:
            git(mirror.path, "index-pack", "--stdin", stdin=objects)
        pack.unlink()


def save_files(home: Path, folder: str, archive: Writer) -> None:
    """Those that it has no newer copy of. Agents write in some folders, so no link is followed."""
    for parent, _, names, descriptor in os.fwalk(home / folder) if (home / folder).exists() else ():
        for name in names:
            member = str((path := Path(parent, name)).relative_to(home))
            if path.is_file() and not path.is_symlink() and member not in archive.hashes:
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                with open(os.open(name, flags, dir_fd=descriptor), "rb") as file:
                    archive.add(member, chunks_of(file))
