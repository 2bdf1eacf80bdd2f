"""A run's figures as a table, as JSON, as a plot and in the docs."""

import json
import os
import platform
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.result import Figure

DOCS = Path(__file__).parent.parent / "docs"
FIGURES = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.S)
VERDICTS = {True: "met", False: "**missed**", None: ""}
HEADINGS = ("Row", "Figure", "Measured", "Target", "")


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    seconds: float
    figures: list[Figure]


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    return (
        f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, DBOS {version('dbos')}, "
        f"LangGraph {version('langgraph')}"
    )


@dataclass(frozen=True)
class Report:
    size: float
    machine: str = field(default_factory=_machine)
    rows: list[Row] = field(default_factory=list)

    @classmethod
    def read(cls, file: Path) -> "Report":
        found = json.loads(file.read_text())
        rows = [Row(**r | {"figures": [Figure(**f) for f in r["figures"]]}) for r in found["rows"]]
        return cls(**found | {"rows": rows})

    def write(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n")

    def table(self) -> str:
        lines = [
            (
                "" if n else f"`{row.name}`",
                each.name,
                shown(each.value, each.unit),
                _target(each),
                VERDICTS[each.met],
            )
            for row in self.rows
            for n, each in enumerate(row.figures)
        ]
        size = "Full size" if self.size == 1 else f"{self.size:g} of the full size"
        return f"{size}, on {self.machine}.\n\n{markdown(HEADINGS, lines)}"

    def publish(self) -> None:
        page = DOCS / "performance.md"
        page.write_text(FIGURES.sub(lambda _: self.table(), page.read_text()))


def markdown(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    """Padded, so that it reads in a terminal too."""
    widths = [max(3, *map(len, column)) for column in zip(headings, *lines, strict=True)]
    rule = ["-" * width for width in widths]
    padded = (map(str.ljust, line, widths) for line in (headings, rule, *lines))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in padded)


def shown(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return number + unit if unit in ("×", "%", "") else f"{number} {unit}"


def _target(figure: Figure) -> str:
    if figure.at_most is not None:
        return f"≤ {shown(figure.at_most, figure.unit)}"
    return "" if figure.at_least is None else f"≥ {shown(figure.at_least, figure.unit)}"
