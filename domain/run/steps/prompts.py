"""What an agent is told."""

from domain.flow.graph import Gate, Node
from domain.form import describe
from domain.run.context import Context
from domain.run.family import orchestrator
from domain.run.outcomes import Finished
from domain.run.state import Run
from domain.run.steps import variables
from domain.values import shorten

INLINE_MAX = 200_000
INTERRUPTED = (
    "Your work on this was interrupted. The worktree holds what was done so far: look at it, then "
    "carry on. If a tool call was still waiting for permission, make that same call again."
)
BLOCK = "End your reply with a fenced block labelled `json signoff:output` that holds "
VERDICT = (
    "You are a judge: whatever you change in the worktree is undone. "
    + BLOCK
    + 'your verdict, with the keys verdict ("pass" or "fail"), confidence (0 to 1) '
    + "and reasons (a list)."
)


def prompt(run: Run, context: Context) -> str:
    """It holds the whole context, since a conversation cannot always be restored."""
    assert run.attempt
    node, gate = context.step(run)
    paragraphs = _for_gate(run, context, gate) if gate else assignment(run, context, node)
    paragraphs.insert(1, context.blobs.text(run.launch.briefing))
    if node.delegation and not gate:
        paragraphs += orchestrator.briefing(run, context, node.delegation)
    if run.attempt.session and not isinstance(run.last_outcome, Finished):
        paragraphs.append(INTERRUPTED)
    return "\n\n".join(filter(None, paragraphs))


def assignment(run: Run, context: Context, node: Node) -> list[str]:
    assert node.action
    paragraphs = [node.action.text(variables.lookup(run, context)).strip() or run.launch.title]
    paragraphs += [_artifact(run, context, each.artifact) for each in node.inputs if each.inline]
    for routed in run.feedback:
        if routed.variable not in node.action.paths:
            source = "a person's restart" if routed.why == "restart" else routed.source
            paragraphs.append(f"Feedback from {source}:\n{context.blobs.text(routed.feedback)}")
    paragraphs.append(node.instructions)
    if node.result:
        paragraphs.append(f"{BLOCK}one object of this shape: {describe(node.result.fields)}")
    elif node.type == "judge":
        paragraphs.append(VERDICT)
    return paragraphs


def _for_gate(run: Run, context: Context, gate: Gate) -> list[str]:
    assert gate.action and run.seen
    paragraphs = [gate.action.text(variables.lookup(run, context)).strip()]
    paragraphs.append(_section("The task", context.blobs.text(run.launch.prompt)))
    shown = [id for id in gate.inputs if (found := run.artifact(id)) and found.made.sort != "diff"]
    paragraphs += [_artifact(run, context, id) for id in shown]
    return [*paragraphs, _section("The diff", context.blobs.text(run.seen.diff)), VERDICT]


def _artifact(run: Run, context: Context, id: str) -> str:
    artifact = run.artifact(id)
    assert artifact
    stale = f", which is stale: {artifact.stale.reason}" if artifact.stale else ""
    return _section(f"The artifact {id}{stale}", variables.content(run, context, artifact))


def _section(title: str, body: str) -> str:
    return f"{title}:\n{shorten(body, INLINE_MAX)}"
