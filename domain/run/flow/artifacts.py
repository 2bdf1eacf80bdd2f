"""What a node's action leaves behind as evidence."""

from collections.abc import Mapping

from domain.flow.graph import ABOUT_THE_CODE, FROM_GIT, Artifact, Node
from domain.flow.verdict import Verdict
from domain.run.context import Context
from domain.run.events import EvidenceRecorded, RunEvent, Source
from domain.run.state import Run
from domain.values import Actor, Digest

SOURCES: dict[str, Source] = {
    "check": "measured",
    "cli": "measured",
    "human": "person",
    "form": "person",
    "publish": "measured",
    "wait": "reported",
}


def collect(
    run: Run,
    context: Context,
    node: Node,
    output: Digest | None,
    files: Mapping[str, bytes],
    by: Actor | None = None,
    verdict: Verdict | None = None,
) -> list[RunEvent]:
    """A file that was not written makes no artifact, so whatever needs it is blocked."""
    assert run.attempt
    declared = node.produces
    if node.type == "form" and not declared:
        declared = (Artifact(id=node.id, kind="human_note"),)
    return [
        EvidenceRecorded(
            node=node.id,
            attempt=run.attempt.number,
            type="artifact",
            name=each.id,
            sort=each.kind,
            tree=run.tree,
            source="measured" if each.kind in FROM_GIT else SOURCES.get(node.type, "agent"),
            by=by,
            outcome="made",
            passed=each.kind != "ai_judgment" or not verdict or verdict.passed,
            body=_body(run, context, each, output, files),
            binding="merge"
            if each.kind == "ai_judgment"
            else "tree"
            if each.kind in ABOUT_THE_CODE
            else "none",
        )
        for each in declared
        if each.id in files or not each.path or each.kind in FROM_GIT
    ]


def _body(
    run: Run,
    context: Context,
    artifact: Artifact,
    output: Digest | None,
    files: Mapping[str, bytes],
) -> Digest | None:
    assert run.workspace.seen
    if artifact.id in files:
        return context.blobs.keep(files[artifact.id])
    if artifact.kind == "checkpoint":
        return context.blobs.keep_text(run.workspace.seen.snapshot.commit)
    return {"diff": run.workspace.seen.diff, "commit_set": run.workspace.seen.commits}.get(
        artifact.kind, output
    )
