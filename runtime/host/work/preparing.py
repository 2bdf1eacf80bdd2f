"""Makes a worktree ready. It starts from an empty folder, so it is safe to repeat."""

import asyncio

from domain.project import SETUP_SECONDS, Setup
from domain.refusals import Refusal
from domain.run.outcomes import (
    Base,
    Finished,
    Outcome,
    Parked,
    Prepared,
    Remade,
    SetupChanged,
    Stopped,
)
from runtime.host.branch.handing import make_theirs
from runtime.host.git.origin import Origin
from runtime.host.git.remote import target_of
from runtime.host.git.running import try_git
from runtime.host.git.store import Store
from runtime.host.recognising import recognise
from runtime.host.work.steps import run_step
from runtime.host.work.worker import Worker
from schemas.host.orders import Command, Prepare, Remake
from schemas.host.queries import Trial, Tried

PROBE_SECONDS, TRIAL_SECONDS = 60, 400
NOT_RUN = (2, 4, 5, 124, 126, 127)
"""Exit codes that mean that no test ran, or that the command is not there."""
Start = tuple[str, str] | None
"""The commit or tree that a worktree begins with, and its HEAD, if those are not the base."""


async def prepare(worker: Worker, order: Prepare, sandboxed: bool) -> Outcome:
    base, start, found = await _base(worker, order)
    if found.revision not in order.trusted_setups:
        return SetupChanged(setup=found)
    setup = order.setup.over(found).over(order.detected)
    left_out, _ = await asyncio.gather(
        asyncio.to_thread(Origin(order.upstream.repository).uncommitted),
        _create(worker, order, base, setup, sandboxed),
    )
    worktree = worker.places.worktree(worker.job)
    if start:
        worktree.restore_later(*start)
        await worktree.snapshot()
    elif not setup.setup:
        await worktree.note_untouched(base)
    steps = [
        (
            setup.setup,
            SETUP_SECONDS,
            "setup_failed",
            "The set-up command failed. Mend it and launch again.",
        )
    ]
    for each in order.requirements:
        steps.append(
            (
                each.probe,
                PROBE_SECONDS,
                "requirement_unmet",
                f"The Flow requires {each.name}. {each.hint}",
            )
        )
    for script, seconds, code, advice in steps:
        if script:
            ended = await run_step(worker, _command(order, setup, script, seconds), sandboxed)
            if not isinstance(ended.outcome, Finished):
                return ended.outcome
            if ended.outcome.exit_code:
                raise Refusal(code, f"{advice}\n{ended.log[-2000:]}".strip())
    tree = (await worktree.snapshot()).tree if setup.setup and not order.origin else None
    return Prepared(
        worktree=str(worktree.path), base=base, setup=setup, set_up_tree=tree, left_out=left_out
    )


async def remake(worker: Worker, order: Remake, sandboxed: bool) -> Outcome:
    """It fetches nothing, and undoes what set-up does to the tree, so evidence stays current."""
    recipe, worktree = order.prepare, worker.places.worktree(worker.job)
    assert recipe.origin
    setup, held = recipe.setup, recipe.origin.snapshot
    await _create(worker, recipe, recipe.origin.base, setup, sandboxed)
    await worktree.put_back(held, order.first_base)
    if setup.setup:
        worktree.undo_what_follows()
        command = _command(recipe, setup, setup.setup, SETUP_SECONDS)
        ended = await run_step(worker, command, sandboxed)
        if isinstance(ended.outcome, Stopped | Parked):
            return ended.outcome
        if not isinstance(ended.outcome, Finished) or ended.outcome.exit_code:
            advice = "The set-up command failed in the new worktree. Mend the cause, and recover."
            raise Refusal("setup_failed", f"{advice}\n{ended.log[-2000:]}".strip())
        await worktree.snapshot()
    if order.is_held:
        await make_theirs(worktree, recipe.upstream, held.head)
    return Remade(worktree=str(worktree.path))


async def try_out(worker: Worker, order: Prepare, sandboxed: bool) -> Trial:
    base, _, found = await _base(worker, order)
    store = worker.places.worktree(worker.job).store
    toolchains, proposal = await asyncio.to_thread(recognise, store, base.commit)
    trial = Trial(toolchains=toolchains, proposal=proposal)
    setup = order.setup.over(found if found.revision in order.trusted_setups else Setup()).over(
        proposal
    )
    if not (setup.setup or setup.test):
        return trial
    await _create(worker, order, base, setup, sandboxed)
    for name, script in (("set-up", setup.setup), ("test", setup.test)):
        if script:
            ended = await run_step(worker, _command(order, setup, script, TRIAL_SECONDS), sandboxed)
            code = ended.outcome.exit_code if isinstance(ended.outcome, Finished) else 1
            tried = Tried(name=name, command=script, exit_code=code, log=ended.log[-3000:])
            trial = trial.but(steps=(*trial.steps, tried))
            if code in NOT_RUN or (code and name == "set-up"):
                return trial
    return trial.but(works=True)


async def _base(worker: Worker, order: Prepare) -> tuple[Base, Start, Setup]:
    store = worker.places.worktree(worker.job).store
    async with worker.places.turns[worker.job.project]:
        base, start = await asyncio.to_thread(_starting_point, store, order)
    return base, start, await asyncio.to_thread(store.setup, base.commit)


def _starting_point(store: Store, order: Prepare) -> tuple[Base, Start]:
    """The base is always a commit of the target, so the diff shows all that would land."""
    tip, target = target_of(store, order.upstream), order.upstream.target_branch
    if order.origin:
        return order.origin.base, (order.origin.snapshot.tree, order.origin.snapshot.head)
    if order.base_branch in (None, target):
        return tip, None
    start = target_of(store, order.upstream.but(target_branch=order.base_branch)).commit
    if not (fork := try_git(store.path, "merge-base", tip.commit, start)):
        advice = f"{order.base_branch} and {target} have no commit in common. Pick another base."
        raise Refusal("unrelated_branches", advice)
    return store.base(fork), (start, start)


async def _create(
    worker: Worker, order: Prepare, base: Base, setup: Setup, sandboxed: bool
) -> None:
    worktree = worker.places.worktree(worker.job)
    await asyncio.to_thread(
        worktree.create,
        Origin(order.upstream.repository),
        order.upstream.branch,
        base.commit,
        setup,
        sandboxed,
    )
    for folder, files in (
        (worktree.folder / "flow", order.flow_files),
        (worktree.attachments, order.attachments),
    ):
        for name, file in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.body)
            path.chmod(0o755 if file.executable else 0o644)


def _command(order: Prepare, setup: Setup, script: str, seconds: float) -> Command:
    command = Command(script=script, shown=script, timeout_seconds=seconds)
    command = command.but(env={"SIGNOFF_TEST_COMMAND": setup.test or ""})
    if script == setup.setup:
        return command.but(secrets=order.setup_secrets)
    return command.but(secrets=order.check_secrets, sockets=order.sockets)
