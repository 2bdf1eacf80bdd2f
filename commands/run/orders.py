"""Spells out a Run's job for the host. An order is derived from the ledger each time it is sent."""

from typing import Any

from commands.ledger.transaction import Transaction
from commands.run.branches import branch_order, upstream
from commands.run.recording import context_of
from commands.runner import agent_of, secrets_of
from domain.flow.graph import ABOUT_THE_CODE, FROM_GIT
from domain.project import PROJECT
from domain.request import REQUEST
from domain.run.context import Context
from domain.run.events import Work
from domain.run.people import asking
from domain.run.state import Run
from domain.run.steps import prompts, variables
from domain.run.steps.actions import RESULT_FILE
from schemas.flow.package import PackedFile, unpack
from schemas.host.orders import Command, Compare, Prepare, Prompt, Restore, Task, Wanted


def work_order(tx: Transaction, run: Run, work: Work) -> Task:
    context = context_of(tx, run)
    match work:
        case "prepare":
            return _prepare(tx, run)
        case "restore":
            assert run.restore
            before, is_fresh = run.restore.checkpoint, run.restore.policy == "fresh-attempt"
            return Restore(commit=before.head if is_fresh else before.commit, head=before.head)
        case "agent":
            return _prompt(tx, run, context)
        case "command":
            return _command(run, context).but(masked=secrets_of(tx, run))
        case "compare":
            return _compare(run, context)
        case "ask":
            return _question(tx, run, context)
        case _:
            return branch_order(tx, run, context, work)


def _prepare(tx: Transaction, run: Run) -> Prepare:
    launch, package = run.launch, unpack(tx.blob(run.launch.flow))
    return Prepare(
        upstream=upstream(tx, run, launch.promotion),
        setup=launch.setup,
        detected=launch.detected,
        trusted_setups=tx.get(PROJECT, launch.project).trusted_setups,
        flow_files={
            path: PackedFile(body=tx.blob(name), executable=path in package.executables)
            for path, name in package.files.items()
        },
        requirements=package.flow.requirements,
        origin=launch.origin,
    )


def _step(run: Run, context: Context) -> dict[str, Any]:
    assert run.attempt
    node, gate = context.step(run)
    wanted = [
        Wanted(
            name=each.id, path=each.path, variable=each.variable, fresh=each.kind in ABOUT_THE_CODE
        )
        for each in node.produces
        if (each.path or each.variable) and each.kind not in FROM_GIT
    ]
    wanted += [Wanted(name=RESULT_FILE, variable="OUTPUT_FILE")] if node.result else []
    return {
        "neutral": bool(gate) or not node.changes_code,
        "read_only": node.read_only and not gate,
        "continues": bool(run.attempt.session),
        "wanted": () if gate else tuple(wanted),
        "env": {"SIGNOFF_TEST_COMMAND": run.setup.test or ""},
    }


def _prompt(tx: Transaction, run: Run, context: Context) -> Prompt:
    assert run.attempt
    node, gate = context.step(run)
    named = None if gate else run.conversations.get(node.conversation or "")
    session = run.attempt.session or named
    return Prompt(
        **_step(run, context),
        agent=agent_of(tx, run.runner),
        model=node.model,
        text=prompts.prompt(run, context),
        session=session,
        session_cost=run.costs.get(session or "", 0),
        compare_trees=any(tx.get(REQUEST, id).in_inbox for id in run.permissions),
    )


def _question(tx: Transaction, run: Run, context: Context) -> Prompt:
    return Prompt(
        neutral=True,
        continues=True,
        answer_only=True,
        agent=agent_of(tx, run.runner),
        text=asking.prompt(run, context),
        session=run.session,
        session_cost=run.costs.get(run.session or "", 0),
    )


def _command(run: Run, context: Context) -> Command:
    node, gate = context.step(run)
    script = shown = run.setup.test or ""
    if action := (gate or node).action:
        script, shown = action.script(variables.lookup(run, context)), action.source
    return Command(
        **_step(run, context), script=script, shown=shown, timeout_seconds=node.timeout_seconds
    )


def _compare(run: Run, context: Context) -> Compare:
    """A node that changes code answers for its own changes. Any other answers for all."""
    node, gate = context.step(run)
    assert gate and run.base
    old = run.origins.get(node.id, run.base.tree) if node.changes_code else run.base.tree
    return Compare(
        old=old, new=run.tree, must_touch=gate.must_touch, must_not_touch=gate.must_not_touch
    )
