"""Reads the keys of the nodes that have several agents."""

from collections.abc import Callable

from domain.flow import graph
from schemas.flow import file
from schemas.yaml_file import Place

PLAN_AND_LOG = (
    graph.Artifact(id=graph.CONSENSUS_PLAN, kind="plan"),
    graph.Artifact(id=graph.CONSENSUS_LOG, kind="log"),
)


def consensus(node: file.Node, error: Callable[[Place, str], None]) -> graph.Consensus:
    """Reads a consensus node.

    A runner that is described in place, or not at all, gets a slot with the participant's id.
    """
    slots = {each.id: _slot(each.runner, each.id) for each in node.participants}
    if not 2 <= len(slots) == len(node.participants):
        error(("participants",), "needs 2 to 16 participants, each with an id of its own.")
    if stray := {each.id for each in node.output.produces} - {each.id for each in PLAN_AND_LOG}:
        message = f"makes only consensus_plan and debate_log, not {min(stray)}."
        error(("output", "produces"), message)
    if node.output.result:
        error(("output", "result"), "has no structured result. Read its consensus_plan.")
    wish = node.synthesizer
    named = wish if isinstance(wish, str) else wish and _slot(wish.runner, wish.id)
    return graph.Consensus(
        participants=slots,
        axes=tuple(dict.fromkeys(node.material_axes)) or ("overall",),
        rounds=node.rounds.max if node.rounds.mode == "iterate" else 1,
        synthesizer=slots.get(named, named) if named else next(iter(slots.values()), ""),
    )


def delegation(given: file.Delegation) -> graph.Delegation:
    return graph.Delegation(
        depth=given.max_depth,
        fanout=given.max_fanout,
        active=given.max_active_children,
        runs=given.budget.max_child_runs,
        minutes=given.budget.wall_clock_minutes,
        failures=given.budget.consecutive_failures,
        slots=tuple(given.runners),
        flows=tuple(given.flows),
    )


def _slot(runner: object, otherwise: str) -> str:
    return runner if isinstance(runner, str) else otherwise
