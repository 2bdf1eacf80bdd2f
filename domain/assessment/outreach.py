"""Finds the tool calls that reach beyond the sandbox.

A command, an edit and an agent's own tools, such as its to-do list, act only in the sandbox. A
search runs at the model's provider, as some fetches do, and an MCP server may act anywhere.
"""

import re

from domain.action import Action, Input
from domain.assessment.findings import NAMES_MAX, Outreach, clip
from domain.assessment.programs.loopback import LOOPBACK
from domain.network import Destination

McpTool = tuple[str, str]
"""The names of an MCP server and its tool, where the agent reports them reliably."""

SEARCH = Outreach(kind="search", scope="web search")
UNNAMED_HOSTS = Outreach(kind="fetch", scope="fetch from unnamed hosts")
SEARCH_TITLE = re.compile(r"(google_)?web[ _]?search\b|searching the web", re.I)
SERVER_TITLE = re.compile(
    r"""mcp[_.][\w.-]+
    |[a-z][\w.-]*(:\ [\w.-]+$|(?=\())  # Claude's `server: tool`, and Gemini's `tool(input)`
    |[\w.-]+\ \([^()]+\ MCP\ Server\)  # Gemini's, for a tool with no input
    |[a-zA-Z0-9-]+_[\w-]+$  # OpenCode's `server_tool`""",
    re.X,
)
BUILT_IN = {"doom_loop", "external_directory", "exit_plan_mode", "update_plan", "write_todos"}
"""Agents' own tools and requests, whose names look like OpenCode's names for MCP tools."""
AUTHORITY = re.compile(r"""["'(]?https?://([^/?#]*?)(?:["'),]*$|[/?#])""", re.I)
TITLE_MAX = 300


def outreach_of(action: Action, mcp_tool: McpTool | None) -> Outreach | None:
    given = action.arguments
    title = action.title[:TITLE_MAX]
    if mcp_tool:
        return _server(*mcp_tool)
    match action.kind, given:
        case "execute", {"server": str(server), "tool": str(tool)}:
            return _server(server, tool)
        case _, {"serverName": str(server)}:
            return _server(server, title)  # Codex passes on a request that the server itself made.
        case "search", {"pattern": _}:  # OpenCode's title is then the pattern.
            return None
    if action.kind == "fetch" or (action.kind == "other" and re.match("(?i)web_?fetch$", title)):
        return _fetch(action, given)
    if action.kind not in ("other", "search") and (action.kind != "execute" or action.command):
        return None
    if given.get("type") == "webSearch" or SEARCH_TITLE.match(title):
        return SEARCH
    if title not in BUILT_IN and (name := SERVER_TITLE.match(title)):
        return _server(name[0])
    return SEARCH if action.kind == "other" and given.get("query") == action.title else None


def _server(*names: str) -> Outreach:
    return Outreach(kind="server", scope=clip(": ".join(names), 120))


def _fetch(action: Action, given: Input) -> Outreach | None:
    """Returns the hosts that a fetch would reach.

    Gemini shows only the start of its prompt but fetches every address in the whole of it, so a
    prompt that was cut names no hosts.
    """
    named = given.get("url") or given.get("urls")
    if not named and ("query" in given or SEARCH_TITLE.match(action.title)):
        return SEARCH
    if not (named or given) and action.title.endswith('..."'):
        return UNNAMED_HOSTS
    words = f"{action.title} {given.get('prompt', '')}".split()
    listed = named if isinstance(named, list) else [named]
    urls = list(map(str, listed)) if named else [word for word in words if "://" in word]
    try:
        hosts = dict.fromkeys(map(_host, urls))
    except ValueError:
        return UNNAMED_HOSTS
    if not 0 < len(hosts) <= NAMES_MAX:
        return UNNAMED_HOSTS
    others = tuple(host for host in hosts if not LOOPBACK.fullmatch(host))
    return Outreach(kind="fetch", hosts=others) if others else None


def _host(url: str) -> str:
    """Returns a URL's host.

    Raises ValueError if parsers may disagree, as on `https://a.org\\@b.org`.
    """
    found = AUTHORITY.match(url[:TITLE_MAX])
    return Destination.parse(found[1] if found else "").name
