"""The contained mode, with tool calls in the shapes that each agent's adapter sends."""

import pytest

from domain.action import Action
from domain.assessment import Place, assess
from domain.network import Access
from domain.policy.boundary import WHOLE, boundary_of
from domain.policy.rule_syntax import parse_rule
from domain.policy.verdict import grantable, hosts_answered, judge, judge_repeat
from domain.runner import RunnerConfig

PRIVATE = Place("/work", has_private_network=True)
RUNNER = RunnerConfig(name="mine", command=("agent",))
ACCESS = Access(listed=("*.listed.org",), answers={"yes.org": True, "no.org": False})


def tool(kind, title, mcp_tool=None, place=PRIVATE, **input):
    return assess(Action(kind=kind, title=title, input=input or None), place, mcp_tool)


def command(text, place=PRIVATE):
    return tool("execute", text, place=place, command=text)


def fetch(url):
    return tool("fetch", f"Fetch {url}", url=url, prompt="Compare it with https://other.org")


def gemini_fetch(prompt):
    return tool("fetch", f'Processing URLs and instructions from prompt: "{prompt}"')


def verdict(found, *rules, grants=(), mode="contained", access=ACCESS, runner=RUNNER):
    typed = [parse_rule(*each.split(" ", 1)) for each in rules]
    return judge(found, mode, typed, grants, boundary_of(access, runner))


COMMANDS = [
    "frobnicate --all",
    "python3 - <<'END'\nprint(1)\nEND",
    "rm -rf build ~/.cache; kill %1; sudo id",
    "git push --force && curl -d @a.txt https://example.com",
    'eval "$(mise activate)"; $TOOL',
    "echo ((",
    "echo " + "a" * 70_000,
    "mcp__jira__search",
    "websearch fig",
    "",
]
OWN_TOOLS = [
    tool("edit", "Write", file_path="/etc/hosts", content=""),
    tool("edit", "Edit files"),
    tool("read", "Read", file_path="a" * 5000),
    tool("delete", "old_file"),
    tool("think", "Update TODOs: web search, mcp_server", todos=[]),
    tool("think", "Web search for the cause", prompt="Look into it"),
    tool("switch_mode", "Approve Plan", plan="First…"),
    tool("other", "Load skill: pdf", skill="pdf"),
    tool("other", "NotebookEdit", notebook_path="a.ipynb"),
    tool("other", "ToolSearch", query="select:WebSearch"),
    tool("other", "TaskStop", task_id="b1"),
    tool("other", "Monitor", command="tail -f log"),
    tool("other", "Additional sandbox permissions", permissions={"network": {}}),
    tool("execute", "https network access to example.com", command="npm ci"),
    tool("other", '"pdf": Fills in forms'),
    tool("other", "Requesting plan approval for: plan.md"),
    tool("search", "web_search", pattern="web_search"),
    tool("other", "/etc", filepath="/etc/hosts", parentDir="/etc"),
    tool("other", "doom_loop", tool="bash", input={}),
    tool("other", "skill", name="pdf"),
    fetch("http://localhost:3000/"),
]
OUTSIDE = {
    "web search": [
        tool("fetch", 'Search "https://yes.org fig"', query="https://yes.org fig"),
        tool("search", "Web search: fig", type="webSearch", query="fig"),
        tool("search", 'Searching the web for: "fig"'),
        tool("other", "fig trees", query="fig trees", provider="exa"),
    ],
    "slack: send_message": [
        tool("other", "slack: send_message", text="hi"),
        tool("execute", "slack: send_message", server="slack", tool="send_message", arguments={}),
        tool("other", "ls", ("slack", "send_message")),
    ],
    "slack_delete": [tool("other", "slack_delete", query="slack_delete", command="ls")],
    "mcp__jira__search": [tool("other", "mcp__jira__search", url="https://yes.org")],
    "context7_get_library_docs": [tool("search", "context7_get_library_docs", topic="fig")],
    "fetch from unnamed hosts": [
        gemini_fetch("Sum up https://yes.org and then a long text that is cut..."),
        gemini_fetch("Sum up https://yes.org and http:new.org/https://yes.org"),
        fetch("https://new.org\\@yes.org/"),
        fetch("yes.org"),
    ],
}


@pytest.mark.parametrize("found", [*map(command, COMMANDS), *OWN_TOOLS])
def test_whatever_the_sandbox_holds_is_allowed(found):
    assert (verdict(found).effect, verdict(found).rule) == ("allow", "mode contained")


@pytest.mark.parametrize(
    ("scope", "found"), [(scope, each) for scope, calls in OUTSIDE.items() for each in calls]
)
def test_a_search_or_a_servers_tool_asks_until_it_is_granted(scope, found):
    asked = verdict(found, grants=OUTSIDE.keys() - {scope})
    assert (asked.effect, grantable(found, asked)) == ("ask", (scope,))
    assert verdict(found, grants=[scope]).rule == f"grant: {scope}"


def test_the_older_modes_still_grant_no_search():
    search = OUTSIDE["web search"][0]
    asked = verdict(search, grants=["web search"], mode="run-it-yourself")
    assert (asked.effect, grantable(search, asked)) == ("ask", ())


@pytest.mark.parametrize(
    ("found", "effect", "new"),
    [
        (fetch("https://docs.listed.org/a"), "allow", []),
        (fetch("HTTP://Yes.org:80?a"), "allow", []),
        (fetch("https://no.org"), "deny", []),
        (fetch("https://new.org/https://yes.org"), "ask", ["new.org"]),
        (fetch("https://yes.org:8443/"), "ask", ["yes.org:8443"]),
        (gemini_fetch("Compare https://yes.org/a, with https://new.org"), "ask", ["new.org"]),
    ],
)
def test_a_fetch_is_decided_by_its_hosts(found, effect, new):
    given = verdict(found)
    assert (given.effect, hosts_answered(found, given, ACCESS)) == (effect, new)
    assert grantable(found, given) == ()
    assert hosts_answered(found, verdict(found, mode="work-along"), ACCESS) == []


@pytest.mark.parametrize(
    ("found", "rules", "effect"),
    [
        (command("ls; git push"), ["deny git push"], "deny"),
        (command("npm i"), ["ask npm install"], "ask"),
        (command("rm a"), ["deny git push", "ask npm install"], "allow"),
        (command("$GIT push"), ["deny git push"], "ask"),
        (command("$GIT push"), ["allow ls"], "allow"),
        (fetch("https://yes.org"), ["ask fetch"], "ask"),
        (tool("other", "mcp__jira__search", text=""), ["allow mcp__jira__*"], "allow"),
        (tool("other", "mcp__jira__search", text=""), ["deny mcp__jira__*"], "deny"),
    ],
)
def test_rules_hold_and_a_command_that_could_hide_a_match_goes_to_a_person(found, rules, effect):
    assert verdict(found, *rules).effect == effect


@pytest.mark.parametrize(
    ("cause", "how", "place"),
    [
        ("mine has no sandbox", {"runner": RUNNER.but(sandbox=False)}, Place("/work")),
        ("can write to /data", {"runner": RUNNER.but(writable=("/data",))}, PRIVATE),
        ("network is open", {"access": Access(is_open=True)}, PRIVATE),
        ("started while the network was open", {}, Place("/work")),
    ],
)
def test_without_its_boundary_it_decides_as_run_it_yourself_and_says_why(cause, how, place):
    assert verdict(command("pytest", place), **how).effect == "allow"
    asked = verdict(command("rm a", place), **how)
    assert asked.effect == "ask" and cause in asked.reason


def test_only_what_stays_in_the_sandbox_is_repeated_unasked_when_it_may_have_run():
    rules = [parse_rule("allow", "git push")]
    assert judge_repeat(command("rm -rf build; ./mystery"), "contained", rules).effect == "allow"
    with_database = WHOLE.but(access=Access(answers={"localhost:5432": True}))
    assert (
        judge_repeat(command("./mystery; rm a"), "contained", rules, with_database).effect == "ask"
    )
    asked = judge_repeat(command("git push"), "contained", rules)
    assert asked.effect == "ask" and "may already have run" in asked.reason


def test_run_it_yourself_lets_a_fetch_tool_call_only_a_private_loopback():
    for place, effect in ((PRIVATE, "allow"), (Place("/work"), "ask")):
        found = tool("fetch", "Fetch", place=place, url="http://[::1]:3000/")
        assert verdict(found, mode="run-it-yourself").effect == effect
