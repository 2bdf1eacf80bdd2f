"""What is read out of each agent's own way to describe a tool call."""

import pytest

from runtime.host.acp.messages import ToolCall
from runtime.host.tools.calls import is_own


def call(**fields):
    return ToolCall.model_validate({"toolCallId": "1", "kind": "other"} | fields)


def claude(server, tool):
    about = {"toolName": f"mcp__{server}__{tool}", "mcpServer": {"name": server}}
    return call(_meta={"claudeCode": about})


def codex(server, tool):
    started = call(_meta={"is_mcp_tool_call": True}, rawInput={"server": server, "tool": tool})
    return started.updated(call(status="pending"))


def gemini(server, tool):
    return call(_meta={"gemini-cli": {"mcp": {"server_name": server, "tool_name": tool}}})


@pytest.mark.parametrize("agent", [claude, codex, gemini])
def test_only_signoffs_tools_on_its_server_are_its_own(agent):
    assert is_own(agent("signoff", "ask_human").mcp_tool)
    assert not is_own(agent("other", "ask_human").mcp_tool)
    assert not is_own(agent("signoff", "delete").mcp_tool)


@pytest.mark.parametrize(
    "fields",
    [
        {"title": "signoff_ask_human"},
        {"title": "signoff: ask_human"},
        {"title": "mcp__signoff__ask_human"},
        {"title": "ask_human (signoff MCP Server)"},
        {"kind": "execute", "rawInput": {"server": "signoff", "tool": "ask_human"}},
        {"mcpTool": ["signoff", "ask_human"], "_meta": "odd"},
    ],
)
def test_nothing_that_a_model_can_write_passes_for_one_of_them(fields):
    assert not is_own(call(**fields).mcp_tool)


@pytest.mark.parametrize(
    ("details", "folder"),
    [
        ("[in src]", "src"),
        ("[in app/[id]] (List [all] (sorted)", ["app/[id]", "app/[id]] (List [all"]),
        ("[in app/[id]] (List [all]) [background]", "app/[id]"),
        ("[in src] [background]", "src"),
        ("[current working directory /work] (see [in src])", None),
    ],
)
def test_geminis_command_keeps_its_folder(details, folder):
    content = [{"type": "content", "content": {"type": "text", "text": details}}]
    action = call(kind="execute", status="pending", title="ls", content=content).action
    assert (action.command, (action.input or {}).get("dir_path")) == ("ls", folder)


def test_opencodes_request_waits_for_the_update_that_names_its_folder(product):
    code = """
        options = [('once', 'allow_once'), ('always', 'allow_always'), ('reject', 'reject_once')]
        offered = [{'optionId': id, 'kind': kind} for id, kind in options]
        call = {'toolCallId': '1', 'kind': 'execute', 'rawInput': {'command': 'echo > kept'}}
        write('in/kept'); waiting['x'] = queue.Queue()
        params = {'toolCall': call, 'options': offered}
        send(id='x', method='session/request_permission', params=params)
        update('tool_call_update', toolCallId='1', status='in_progress', rawInput={'workdir': 'in'})
        waiting['x'].get()
    """
    run = product.launch(code, mode="run-it-yourself")
    assert "in/kept" in run.request()["why"]["reasons"][0]
    run.do("stop")
