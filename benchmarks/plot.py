"""Signoff beside its peers, and each figure against its target."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from benchmarks.report import Report, Row, shown

OURS, THEIRS, MET, MISSED = "#2563eb", "#9ca3af", "#15803d", "#b91c1c"
COMPARED = ("answer", "cycles")


def draw(report: Report, file: Path) -> None:
    compared = [row for row in report.rows if row.name in COMPARED]
    targets = sum(each.met is not None for row in report.rows for each in row.figures)
    heights = [2.2] * len(compared) + [1 + targets / 4]
    canvas = Canvas(figsize=(9, sum(heights)), layout="constrained")
    *above, last = canvas.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    for axes, row in zip(above, compared, strict=True):
        _peers(axes, row)
    _targets(last, report)
    for axes in canvas.axes:
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    canvas.savefig(file, dpi=100)


def _peers(axes: Axes, row: Row) -> None:
    figures = [each for each in row.figures if each.met is None]
    colours = [OURS if each.name.startswith("Signoff") else THEIRS for each in figures]
    bars = axes.barh([f.name for f in figures], [f.value for f in figures], color=colours)
    axes.bar_label(bars, [shown(each.value, each.unit) for each in figures], padding=3)
    axes.set_title(row.title, loc="left")


def _targets(axes: Axes, report: Report) -> None:
    aimed = {f"{r.name}: {f.name}": f for r in report.rows for f in r.figures if f.met is not None}
    shares = [
        f.at_least / max(f.value, 1e-9) if f.at_least else f.value / (f.at_most or 1)
        for f in aimed.values()
    ]
    colours = [MET if each.met else MISSED for each in aimed.values()]
    bars = axes.barh(list(aimed), [min(share, 4) for share in shares], color=colours)
    axes.bar_label(bars, [shown(each.value, each.unit) for each in aimed.values()], padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_title("Against the target: left of the line meets it (cut off at 4)", loc="left")
