"""Places a Flow's nodes from left to right, for the template to draw."""

from collections import Counter
from dataclasses import dataclass
from graphlib import TopologicalSorter

from schemas.api.run import NodeView

WIDTH, HEIGHT, STEP_X, STEP_Y, LANE = 150, 46, 190, 58, 12


@dataclass(frozen=True)
class Layout:
    boxes: list[tuple[NodeView, int, int]]
    onward: list[str]
    back: list[str]
    width: int
    height: int


def layout(nodes: list[NodeView]) -> Layout:
    """Places each node one column after the last node that leads to it. Rework arcs run above."""
    before = {node.id: [each.id for each in nodes if node.id in each.onward] for node in nodes}
    columns: dict[str, int] = {}
    for id in TopologicalSorter(before).static_order():
        columns[id] = max((columns[each] + 1 for each in before[id]), default=0)
    for node in nodes[1:]:
        if not before[node.id] and node.onward:  # Only rework leads here.
            columns[node.id] = min(columns[each] for each in node.onward) - 1
    loops = [(node.id, target) for node in nodes for target in node.back]
    top = 8 + LANE * (len(loops) + bool(loops))
    rows: Counter[int] = Counter()
    at = {}
    for node in nodes:
        at[node.id] = (2 + columns[node.id] * STEP_X, top + rows[columns[node.id]] * STEP_Y)
        rows[columns[node.id]] += 1
    return Layout(
        boxes=[(node, *at[node.id]) for node in nodes],
        onward=[_curve(at[node.id], at[target]) for node in nodes for target in node.onward],
        back=[_arc(at[a], at[b], top - LANE * (n + 1) - 6, n) for n, (a, b) in enumerate(loops)],
        width=max(rows) * STEP_X + WIDTH + 4,
        height=top + max(rows.values()) * STEP_Y - 4,
    )


def _curve(source: tuple[int, int], target: tuple[int, int]) -> str:
    x1, y1 = source[0] + WIDTH, source[1] + HEIGHT // 2
    x2, y2 = target[0] - 1, target[1] + HEIGHT // 2
    return f"M{x1} {y1}C{x1 + 20} {y1} {x2 - 20} {y2} {x2} {y2}"


def _arc(source: tuple[int, int], target: tuple[int, int], y: int, lane: int) -> str:
    x1, x2 = source[0] + WIDTH // 2 + 10, target[0] + WIDTH // 2 - 12 * (lane % 5)
    turn = 8 if x2 > x1 else -8
    return f"M{x1} {source[1]}V{y + 8}q0-8 {turn}-8H{x2 - turn}q{turn} 0 {turn} 8V{target[1] - 1}"
