"""Mistakes that only show when the nodes of a Flow are taken together."""

from collections.abc import Mapping, Sequence

from domain.flow.graph import DONE, Flow, Node
from schemas.yaml_file import Document, Place, suggestion

FIXED_PATHS = (
    *("task.id", "task.title", "task.prompt", "task.attemptNumber"),
    *("run.id", "run.attemptNumber", "run.projectSlug"),
    *("executor.id", "executor.agent", "executor.model"),
)


def check_graph(
    document: Document, flow: Flow, places: Mapping[str, Place], ids: Sequence[str]
) -> None:
    """`ids` also names the nodes that could not be read, so one mistake is reported once."""
    variables = [node.feedback_variable for node in flow.nodes.values() if node.feedback_variable]
    steps = [f"steps.{id}.{part}" for id in ids for part in ("output", "exitCode")]
    whole = len(flow.nodes) == len(ids)
    for node in flow.nodes.values():
        _check_transitions(document, node, places[node.id], ids)
        for path in sorted(node.action.paths if node.action else ()):
            if path not in (known := (*FIXED_PATHS, *steps, *variables)) and (whole or "." in path):
                message = f"{{{{ {path} }}}} can never have a value.{suggestion(path, known)}"
                document.error((*places[node.id], "action"), message)
    if whole and flow.nodes:
        _check_shape(document, flow, places)


def _check_transitions(document: Document, node: Node, place: Place, ids: Sequence[str]) -> None:
    for outcome, target in node.transitions.items():
        if isinstance(target, str) and target not in (*ids, DONE):
            message = f"{outcome} leads to {target!r}, which is no node."
            document.error(
                (*place, "transitions", outcome), message + suggestion(target, (*ids, DONE))
            )
    needed = list(node.decisions) if node.type == "human" else ["success"]
    if "takeover" in needed:
        document.error((*place, "finish"), "Signoff cannot honour the decision 'takeover'.")
    if node.rework:
        for target in (*node.rework.targets, *node.rework.resets):
            if target not in ids:
                document.error(
                    (*place, "rework"), f"{target!r} is no node.{suggestion(target, ids)}"
                )
        if spent := node.rework.on_exhaustion:
            needed.append(spent)
            if node.is_rework(spent):
                message = f"onExhaustion leads to {spent}, which is a rework again."
                document.error((*place, "rework", "onExhaustion"), message)
    for outcome in needed:
        if outcome not in node.transitions:
            message = f"{node.id} has no transition for {outcome!r}."
            document.error((*place, "transitions"), message)
    possible = needed + (["failure"] if node.type in ("check", "cli") else [])
    for outcome in node.transitions.keys() - possible:
        message = f"{node.id} never ends in {outcome!r}."
        hint = suggestion(outcome, possible)
        (document.error if hint else document.warn)(
            (*place, "transitions", outcome), message + hint
        )


def _check_shape(document: Document, flow: Flow, places: Mapping[str, Place]) -> None:
    reached, ahead = set(), [flow.entry]
    while ahead:
        if (id := ahead.pop()) in flow.nodes and id not in reached:
            reached.add(id)
            ahead += [each for each in flow.nodes[id].transitions.values() if isinstance(each, str)]
    for id, node in flow.nodes.items():
        if id not in reached:
            document.error(places[id], f"no transition leads to {id}.")
        elif id in flow.downstream(node.onward):
            document.error(
                (*places[id], "transitions"),
                f"{id} is in a loop with no limit. Give the node that goes back a `rework` with "
                "allowedTargets and maxLoops.",
            )
        elif node.rework and id in _reset_through(flow, node):
            message = f"resetTargets starts the count of {id} itself again, so its loop never ends."
            document.error((*places[id], "rework", "resetTargets"), message)


def _reset_through(flow: Flow, node: Node) -> set[str]:
    found: set[str] = set()
    ahead = [node]
    while ahead:
        rework = ahead.pop().rework
        for id in rework.resets if rework else ():
            if id in flow.nodes and id not in found:
                found.add(id)
                ahead.append(flow.nodes[id])
    return found
