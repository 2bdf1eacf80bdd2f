"""Upgrades a mirror from release 0.1.0, which held every branch and every Run's snapshots.

Each Run's refs and objects move to its store. The mirror keeps only the commits that Runs were
based on. Nothing is pruned until all is copied, so a migration that is cut off can be repeated.
"""

import asyncio
from collections import defaultdict
from pathlib import Path

import structlog

from domain.refusals import Refusal
from domain.values import digest
from runtime.folders import remove_folder
from runtime.host.git.bare import FIRST_FILES, LAYOUT_FILE, BareRepository
from runtime.host.git.running import git, git_bytes
from runtime.host.places import Places
from schemas.host.orders import JobId

ADOPT_STORE = Path(__file__).with_name("adopt_store.sh").read_text()
BASES = "refs/bases"
Refs = dict[str, str]
"""Commit ids by ref name."""
log = structlog.get_logger()


async def migrate_mirrors(places: Places) -> None:
    """A mirror that cannot be read holds up only its own project."""
    for path in sorted(places.root.glob("mirrors/*.git")):
        if not (path / LAYOUT_FILE).exists():
            try:
                await _migrate(places, path.stem)
            except (Refusal, OSError) as error:
                log.error("mirror not upgraded", project=path.stem, cause=str(error))


async def _migrate(places: Places, project: str) -> None:
    mirror = places.mirror(project)
    runs, bases = await asyncio.to_thread(_copy_to_stores, places, project)
    for run in runs:
        worktree = places.worktree(JobId(project=project, run=run, number=0))
        if worktree.notes and worktree.path.is_dir():
            store = {"STORE": str(worktree.store.path / "objects")}
            await worktree.run_script(ADOPT_STORE, bases, store)
    await asyncio.to_thread(_prune, mirror)
    await asyncio.to_thread(remove_folder, places.root / "caches" / project)  # Agents wrote there.
    (mirror.path / LAYOUT_FILE).write_text(FIRST_FILES[LAYOUT_FILE])
    log.info("mirror upgraded", project=project, runs=len(runs))


def _copy_to_stores(places: Places, project: str) -> tuple[list[str], list[str]]:
    """Gives the Runs, and the commits whose history stays in the mirror."""
    mirror = places.mirror(project)
    refs, by_run = _refs(mirror), defaultdict[str, Refs](dict)
    for ref, commit in refs.items():
        match ref.split("/"):
            case ["refs", "signoff", run, _, *_] if not run.startswith(("remote", "trial-")):
                by_run[run][ref] = commit
    bases = _bases(mirror, refs, [commit for own in by_run.values() for commit in own.values()])
    _update(mirror, {f"{BASES}/{commit}": commit for commit in bases})
    for run, own in by_run.items():
        (store := places.store(project, run)).ensure()
        wanted = _lines(*own.values(), *(f"^{commit}" for commit in bases))
        store.add_pack(
            mirror, git_bytes(mirror.path, "rev-list", "--objects", "--stdin", stdin=wanted)
        )
        _update(store, own)
    return list(by_run), bases


def _bases(mirror: BareRepository, refs: Refs, work: list[str]) -> list[str]:
    """The newest commits that both some Run's work and a branch of the project hold."""
    heads = (ref for ref in refs if ref.startswith("refs/heads/"))
    branches = [ref for ref in heads if not ref.startswith("refs/heads/signoff/")]
    names = (ref.removeprefix("refs/heads/") for ref in branches)
    remote = [f"refs/signoff/remote/{digest(name.encode(errors='replace'))}" for name in names]
    known = [commit for ref, commit in refs.items() if ref.startswith(BASES)]
    tips = [*known, *(refs[ref] for ref in (*branches, *remote) if ref in refs)]
    walk = _lines(*work, *(f"^{tip}" for tip in tips))
    listed = git(mirror.path, "rev-list", "--boundary", "--stdin", stdin=walk).split()
    found = {*known, *(each[1:] for each in listed if each.startswith("-"))}
    return mirror.independent(*found) if found else []


def _prune(mirror: BareRepository) -> None:
    _update(mirror, {ref: "0" * 40 for ref in _refs(mirror) if not ref.startswith(BASES)})
    with mirror.writing_refs():
        git(mirror.path, "-c", "repack.writeBitmaps=false", "repack", "-a", "-d", "-q")
        git(mirror.path, "prune", "--expire=now")


def _refs(repository: BareRepository) -> Refs:
    listed = git(repository.path, "for-each-ref", "--format=%(refname) %(objectname)")
    return dict(line.split(" ") for line in listed.split("\n") if line)


def _update(repository: BareRepository, refs: Refs) -> None:
    """An id of zeros deletes its ref."""
    commands = _lines(*(f"update {ref} {commit}" for ref, commit in refs.items()))
    with repository.writing_refs():
        git(repository.path, "update-ref", "--stdin", stdin=commands)


def _lines(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
