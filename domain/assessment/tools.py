"""Judges a tool call, as Claude, Codex, Gemini and OpenCode describe theirs."""

import re
import shlex

from domain.action import Action, Input
from domain.assessment.edits import judge_edit
from domain.assessment.effects import URL, Effects
from domain.assessment.findings import Findings, Outreach
from domain.assessment.place import Disk
from domain.assessment.placeholders import HOME, Unreadable, is_known
from domain.assessment.programs.names import risk_of
from domain.assessment.shell.walk import Walk

PATH_KEYS = ("file_path", "filePath", "filepath", "path", "notebook_path", "dir_path", "parentDir")
FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory")
TEXT_MAX = 4096
TOOL_NAME = re.compile(r"[\w.-]+(?:: [\w.-]+| \([^()]+ MCP Server\))?(?=\(|\Z)")
# Codex strips `bash -lc` from a command, and leaves the quotes on if they are intricate.
ONE_QUOTED_WORD = re.compile(r"""(?:'[^']*+'|"(?:[^"\\$`]|\\["\\])*+"){2,}""")


def judge_tool(action: Action, outreach: Outreach | None, disk: Disk, findings: Findings) -> None:
    given = action.arguments
    tool = _tool(action, given)
    effects = Effects(f"The {tool} tool" if tool else "The command", disk.worktree, disk, findings)
    if not tool:
        _command(effects, action, given)
        return
    paths = _paths(action, given, findings)
    match tool if tool == action.kind or action.title == "NotebookEdit" else "":
        case "edit":
            judge_edit(effects, action, given, paths)
        case "delete" | "move" if len(paths) < 1 + (tool == "move"):
            effects.concern("opaque", "would change files that it does not name")
        case "delete":
            for path in paths:
                effects.delete(path)
        case "move":
            for path in paths[:-1]:
                effects.move(path, paths[-1])
        case "fetch" if disk.has_private_network and not outreach:  # It calls the loopback.
            effects.change()
        case "fetch":
            _fetch(effects, action, given)
        case "read" | "search":
            _look(effects, action, given, paths)
        case "think":
            if "prompt" in given:  # It starts another agent.
                effects.change()
        case _:
            _unfamiliar(effects, tool, action, given, paths)
    effects.record([tool], tool)
    if effects.alters_more_than_its_concerns:
        # The ordinary edits of a patch are a separate call, which must be allowed too.
        Effects(effects.name, disk.worktree, disk, findings).record([tool], tool)
    if action.command:
        Walk(disk, findings).source(action.command, disk.worktree, [])


def _tool(action: Action, given: Input) -> str:
    """Returns the tool's type, or its name if the type says nothing. It is empty for a shell."""
    if action.kind == "execute" and action.command is not None:
        return ""
    if action.title == "NotebookEdit":
        return "edit"
    if action.kind not in ("execute", "other"):
        return action.kind or "other"
    if action.title.startswith("Load skill"):
        return "skill"
    name = TOOL_NAME.match(action.title[:TEXT_MAX])
    return name[0] if name else action.title or "other"


def _texts(given: Input, *keys: str) -> list[str]:
    values = (given.get(key) for key in keys)
    flat = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return [each for each in flat if isinstance(each, str) and each]


def _path(text: str) -> str:
    if len(text) > TEXT_MAX or not is_known(text):
        raise Unreadable("it names a path that no file can have")
    return re.sub(r"^(~|\$HOME\b)", HOME, text.removeprefix("file://"))


def _paths(action: Action, given: Input, findings: Findings) -> list[str]:
    named = [] if "files" in given else _texts(given, *PATH_KEYS, "directories", "paths")
    paths = [*action.paths, *(edit.path for edit in action.edits), *named]
    findings.spend(len(paths))
    return list(dict.fromkeys(map(_path, paths)))


def _command(effects: Effects, action: Action, given: Input) -> None:
    command = action.command or ""
    if not command.strip():
        raise Unreadable("it does not say what it would run")
    if "cwd" in given and len(command) < TEXT_MAX and ONE_QUOTED_WORD.fullmatch(command):
        command = shlex.split(command)[0]
    if network := re.fullmatch(r"\w+ network access to (\S+)", action.title):
        effects.send(network[1])
    if given.get("additionalPermissions") or given.get("dangerouslyDisableSandbox"):
        effects.concern("outside", "would run with wider access than the agent's own sandbox gives")
    if isinstance(given.get("dir_path"), list):
        raise Unreadable("it is unclear in which folder it would run")
    for folder in _texts(given, *FOLDER_KEYS)[:1]:
        effects.enter(_path(folder))
    effects.findings.spend(len(action.paths))
    for path in action.paths:
        effects.read(_path(path))
    Walk(effects.disk, effects.findings).source(command, effects.cwd, [])


def _fetch(effects: Effects, action: Action, given: Input) -> None:
    text = " ".join([action.title, *_texts(given, "url", "urls", "prompt")])[:TEXT_MAX]
    hosts = [*URL.findall(text), *_texts(given, "host")]
    for host in hosts:
        effects.send(host)
    if not hosts:
        effects.concern("send")


def _look(effects: Effects, action: Action, given: Input, paths: list[str]) -> None:
    if given.get("type") == "webSearch" or re.match("Web search|Searching the web", action.title):
        effects.concern("send", "would send a query to a search engine")
    pattern_is_a_glob = action.title.startswith(("Find", "glob"))
    globs = _texts(given, "glob", "include", *["pattern"] * pattern_is_a_glob)
    # Codex names the folder that it lists or searches only in the title.
    titled = re.findall(r"^(?:List files|Search\b.*) in '?([^']+)'?$", action.title[:TEXT_MAX])
    for path in [*paths, *map(_path, globs), *map(_path, [] if given else titled)]:
        effects.read(path)


def _unfamiliar(
    effects: Effects, tool: str, action: Action, given: Input, paths: list[str]
) -> None:
    """Judges an unknown tool.

    A grant may allow it, so its name and input raise their own concerns.
    """
    arguments = given.get("arguments")
    inner = _texts(arguments, *PATH_KEYS) if isinstance(arguments, dict) else []
    for path in [*paths, *map(_path, inner)]:
        effects.read(path)
    if _texts(given, "url", "host") or re.fullmatch("web_?(search|fetch)", tool, re.I):
        _fetch(effects, action, given)
    if action.edits:
        judge_edit(effects, action, given, paths)
    if not (given or paths or TOOL_NAME.match(tool)):
        # Gemini shows only the command, if an MCP tool takes one.
        raise Unreadable("it does not say which tool it would use")
    if "permissions" in given:
        effects.concern("outside", "asks for wider access than the agent's own sandbox gives")
    elif action.kind == "execute" and not {"arguments", "serverName"}.intersection(given):
        effects.hides_calls("does not say what it would run")
    elif risk := risk_of(tool[:TEXT_MAX]):
        effects.concern(risk)
    effects.concern("unknown")
