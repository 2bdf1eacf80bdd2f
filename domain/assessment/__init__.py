"""Works out what an agent's tool call would do. Anything beyond ordinary work is a `Concern`."""

from collections.abc import Callable

from domain.action import Action
from domain.assessment.findings import Assessment, Call, Concern, Findings, Kind, Outreach
from domain.assessment.outreach import McpTool, outreach_of
from domain.assessment.place import Disk, Found, Place
from domain.assessment.placeholders import Unreadable
from domain.assessment.shell.walk import Walk
from domain.assessment.tools import judge_tool

__all__ = [
    "Assessment",
    "Call",
    "Concern",
    "Found",
    "Kind",
    "Outreach",
    "Place",
    "assess",
    "assess_command",
]


def assess(action: Action, place: Place, mcp_tool: McpTool | None = None) -> Assessment:
    """Assesses a tool call. It never raises, and its time and its result's size are bounded."""
    outreach = outreach_of(action, mcp_tool)
    found = _assess(place, lambda disk, findings: judge_tool(action, outreach, disk, findings))
    return found.but(outreach=outreach)


def assess_command(command: str, place: Place) -> Assessment:
    """Assesses a shell command that starts in the worktree."""
    return _assess(
        place, lambda disk, findings: Walk(disk, findings).source(command, disk.worktree, [])
    )


def _assess(place: Place, judge: Callable[[Disk, Findings], None]) -> Assessment:
    findings = Findings()
    try:
        judge(Disk(place, findings.spend), findings)
    except Unreadable as reason:
        findings.give_up(str(reason))
    except Exception as error:  # Whatever fails, such as the host's `look`, a person is asked.
        findings.give_up(f"judging it failed with {type(error).__name__}")
    return findings.assessment().but(has_private_network=place.has_private_network)
