"""Spells out a Run's job for the host. An order is derived from the ledger each time it is sent."""

from functools import partial
from typing import assert_never

from commands.ledger.transaction import Transaction
from commands.run.recording import flow_of
from commands.runner import agent_of
from domain.flow.graph import Node
from domain.project import PROJECT
from domain.request import REQUEST
from domain.run import evidence
from domain.run.events import Work
from domain.run.state import Run
from schemas.host import Command, Land, Prepare, Prompt

INTERRUPTED = (
    "Your work on this was interrupted. The worktree holds what was done so far: look at it, then "
    "carry on. If a tool call was still waiting for permission, make that same call again."
)


def work_order(tx: Transaction, run: Run, work: Work) -> Prepare | Prompt | Command | Land:
    match work:
        case "prepare":
            return Prepare(
                repository=_repository(tx, run),
                branch=run.launch.branch,
                target_branch=run.launch.target_branch,
                setup=run.launch.setup,
                trusted_setups=tx.get(PROJECT, run.launch.project).trusted_setups,
            )
        case "agent":
            return _prompt(tx, run, _node(tx, run))
        case "command":
            return _command(tx, run, _node(tx, run))
        case "land":
            return _land(tx, run)
        case _:
            assert_never(work)


def _node(tx: Transaction, run: Run) -> Node:
    assert run.attempt
    return flow_of(tx, run).nodes[run.attempt.node]


def _repository(tx: Transaction, run: Run) -> str:
    return tx.secrets(f"project/{run.launch.project}").get("repository", run.launch.repository)


def _prompt(tx: Transaction, run: Run, node: Node) -> Prompt:
    assert node.action and run.attempt
    paragraphs = [node.action.text(partial(_value, tx, run)).strip()]
    if run.feedback and run.feedback.variable not in node.action.paths:
        paragraphs.append(f"Feedback from {run.feedback.source}:\n{tx.text(run.feedback.feedback)}")
    if run.attempt.session:
        paragraphs.append(INTERRUPTED)
    return Prompt(
        agent=agent_of(tx, run.runner),
        text="\n\n".join(paragraphs),
        session=run.attempt.session or run.conversations.get(node.conversation or ""),
        compare_trees=any(tx.get(REQUEST, id).in_inbox for id in run.permissions),
    )


def _command(tx: Transaction, run: Run, node: Node) -> Command:
    script = shown = run.setup.test or ""
    if node.action:
        script, shown = node.action.script(partial(_value, tx, run)), node.action.source
    neutral = node.type == "check"
    return Command(
        script=script, shown=shown, timeout_seconds=node.timeout_seconds, neutral=neutral
    )


def _land(tx: Transaction, run: Run) -> Land:
    approval = evidence.approval(run)
    assert run.base and approval and approval.made.by
    trailers = {
        "Signoff-Task": run.launch.key,
        "Signoff-Run": run.id,
        "Signoff-Approved-By": approval.made.by.name,
    }
    subject = " ".join(run.launch.title.split())
    return Land(
        repository=_repository(tx, run),
        target_branch=run.launch.target_branch,
        base=run.base,
        tree=run.tree,
        message=f"{subject}\n\n" + "".join(f"{key}: {value}\n" for key, value in trailers.items()),
    )


def _value(tx: Transaction, run: Run, path: str) -> str | None:
    match path.split("."):
        case ["task", "prompt"]:
            return tx.text(run.launch.prompt)
        case ["steps", node, part]:
            if not (step := run.steps.get(node)):
                return None
            code = None if step.exit_code is None else str(step.exit_code)
            return tx.text(step.output) if part == "output" else code
        case [variable]:
            return tx.text(run.variables.get(variable))
    return {
        "task.id": run.launch.task,
        "task.title": run.launch.title,
        "task.attemptNumber": str(run.launch.number),
        "run.id": run.id,
        "run.attemptNumber": str(run.launch.number),
        "run.projectSlug": tx.get(PROJECT, run.launch.project).name,
        "executor.id": run.runner.name,
        "executor.agent": run.runner.preset or run.runner.name,
        "executor.model": run.runner.model or "",
    }.get(path)
