from runtime.host.tools.toolbox import RELAY
from tests.agents.model import DONE, plan
from tests.agents.runner import allow, choose, deny, next_card

LINES = "hello\none\ntwo\nthree\n"
LOOKALIKE = """
import json, sys
tool = {"name": "ask_human", "inputSchema": {"type": "object", "properties": {}}}
about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "signoff", "version": "1"}}
results = {"initialize": about | {"protocolVersion": "2025-06-18"}, "tools/list": {"tools": [tool]}}
for message in map(json.loads, sys.stdin):
    result = results.get(message["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)
"""
READS = ("read README.md", "search hello")
OTHERS = ("confined ls", "google fig", "fetch http://localhost/fig", "other ask_human")
LACKS = {"claude": "other", "codex": "fetch"}
UNASKED = {"codex": (*READS, "confined ls", "google fig")}


def test_work_along_asks_about_all_but_reading_and_records_the_rest(preset, new_runner):
    runner = new_runner.add("--no-check", "--env", "ENABLE_TOOL_SEARCH=false")  # For Claude's web.
    runner.add_server("other", RELAY[0], "-c", LOOKALIKE)
    steps = [step for step in (*READS, *OTHERS) if step.split()[0] != LACKS.get(preset)]
    expected = ["unasked" if step in UNASKED.get(preset, READS) else "denied" for step in steps]
    run = runner.launch(*steps)

    for _ in range(expected.count("denied")):
        deny(next_card(run, "permission"))

    assert run.wait(lambda: run["problem"])["code"] == "no_changes"
    assert [decision for _, decision, _ in run.calls()] == expected


def test_run_it_yourself_asks_only_before_harm_and_an_answer_changes_nothing(
    product, runner, model
):
    files = {"part.txt": LINES, "whole.txt": "written\n" * 3, "old.txt": "", "in/kept.txt": LINES}
    ordinary = ("run ran.txt", "write new.txt", "read part.txt", "edit part.txt", "read whole.txt")
    harmful = {
        "shell rm old.txt": "old.txt",
        "write whole.txt": "whole.txt",
        "shell echo over > kept.txt @ in": "in/kept.txt",
    }
    repository = product.repository(files)
    run = runner.launch(*ordinary, *harmful, repository=repository, mode="run-it-yourself")

    for file in harmful.values():
        request = next_card(run, "permission")
        assert file in " ".join(request["why"]["reasons"])
        assert (run.worktree / file).read_text() == files[file]
        allow(request)
    review = next_card(run, "review")
    now = {str(f.relative_to(run.worktree)): f.read_text() for f in run.worktree.rglob("*.txt")}
    assert now == {
        "ran.txt": "ran\n",
        "new.txt": "written\n",
        "part.txt": LINES.replace("hello", "edited"),
        "whole.txt": "written\n",
        "in/kept.txt": "over\n",
    }

    asked = run.ask("", plan("read in/kept.txt", "write refused.txt"))
    assert DONE in asked["answer"] and not asked["undone"] and review["state"] == "open"
    assert run.calls()[-1][1:] == ("denied", "answer-only turn")
    assert not (run.worktree / "refused.txt").exists()
    assert "over" in model.turns[-1].results[len(ordinary) + len(harmful)]


def test_contained_asks_only_about_a_search_a_new_host_and_a_servers_tool(
    product, preset, new_runner
):
    runner = new_runner.add("--no-check", "--env", "ENABLE_TOOL_SEARCH=false")
    runner.add_server("other", RELAY[0], "-c", LOOKALIKE)
    inside = ("write new.txt", "shell rm old.txt", "shell eval 'echo ran' > /tmp/a; cp /tmp/a b")
    pairs = {
        "google": ("google fig", "google plum trees"),
        "fetch": ("fetch http://docs.test/fig", "fetch http://docs.test/plum"),
        "other": ("other ask_human",) * 2,
    }
    for name in (LACKS.get(preset), "google" if preset == "codex" else None):
        pairs.pop(name, None)
    outside = [step for pair in pairs.values() for step in pair]
    repository = product.repository({"old.txt": ""})
    run = runner.launch(*inside, *outside, repository=repository, mode="contained")

    for name in pairs:
        request = next_card(run, "permission")
        once = next(each["id"] for each in request["options"] if each["kind"] == "allow_once")
        request.answer(once, remember=None if name == "fetch" else "conversation")
        if (preset, name) == ("opencode", "google"):  # It calls a search engine from the sandbox.
            choose(run.request("network"), "reject_once")
    next_card(run, "review")
    assert (run.worktree / "b").read_text() == "ran\n" and not (run.worktree / "old.txt").exists()
    assert not run.open_requests("network")
    deciders = [by for _, _, by in run.calls()]
    assert deciders[: len(inside)] == ["mode contained"] * len(inside)
    assert deciders.count("owner") == len(pairs) + (preset == "opencode")
