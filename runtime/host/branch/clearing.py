"""Removes a finished worktree, once all that is in it is kept under a ref in the mirror."""

import asyncio

from domain.refusals import Refusal
from runtime.host.git.worktree import Worktree
from schemas.host.queries import Cleared

ASIDE = """
    unset GIT_DIR GIT_WORK_TREE
    git -c core.fsmonitor= rev-list -1 --glob='refs/stas[h]' --branches --not HEAD --remotes
"""
"""Prints a commit that only a stash or another branch holds."""


async def clear(worktree: Worktree, ours: str | None) -> Cleared:
    """`ours` is the tree that agents and commands left. Any other uncommitted one is a person's."""
    mirror, ref = worktree.mirror, f"refs/signoff/{worktree.run}/final"
    if worktree.notes and worktree.path.is_dir():
        try:
            snapshot = await worktree.snapshot()
            aside = await worktree.run_script(ASIDE)
        except Refusal as refusal:
            return Cleared(kept=refusal.advice)
        if not snapshot.clean and snapshot.tree != ours:
            return Cleared(kept="It holds a person's uncommitted edits.")
        if aside:
            return Cleared(kept="It holds a stash, or commits on another branch.")
        await asyncio.to_thread(
            mirror.keep, ref, snapshot.head if snapshot.clean else snapshot.commit
        )
    await asyncio.to_thread(worktree.remove)
    worktree.ignored_files.unlink(missing_ok=True)
    return Cleared(commit=await asyncio.to_thread(mirror.find, ref))
