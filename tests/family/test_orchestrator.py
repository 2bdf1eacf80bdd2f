from textwrap import dedent

import pytest

from tests.rig import flows
from tests.rig.product import Run, eventually

PRELUDE = """
def child(code):
    return '<scr' + 'ipt>' + code + '</scr' + 'ipt>'
def delegate(key, code, **more):
    return tool('run_delegate', key=key, prompt=child(code), **more)
"""
"""Its first turn runs `first`, and each later one runs `later`."""


def orchestrate(product, first, later="write('done', prompt)", choices=None, **delegation):
    code = f"{PRELUDE}\nif 'already ' + 'delegated' in prompt: exec({dedent(later)!r})\n"
    code += f"else: exec({dedent(first)!r})"
    node = flows.agent("lead", code, type="orchestrator", settings={"delegation": delegation})
    return flows.launch(product, node, choices=choices)


def children(run, count):
    run.wait(lambda: len(run["children"]) >= count)
    return [Run(run.product, each["id"]) for each in run["children"]]


@pytest.mark.drill
def test_a_tree_finishes_in_one_slot_through_a_killed_server_with_no_doubled_child(own_product):
    product = own_product(max_concurrent_runs=1)
    board = product.board
    first = f"""
        write('shared', 'from the parent')
        leaf = "write('leaf'); say('leaf done')"
        middle = "say(prompt) if 'already ' + 'delegated' in prompt else "
        middle += "tool('run_delegate', key='leaf', "
        middle += f"prompt='<scr' + 'ipt>' + {{leaf!r}} + '</scr' + 'ipt>')"
        typed = "write('a', open('shared').read()); " + {flows.replies({"count": 2})!r}
        write('{board}/asking')
        until('{board}/killed')
        for _ in 'ab':
            delegate('a', typed, result=[{{'name': 'count', 'type': 'number'}}])
        delegate('b', middle, orchestrates=True, after=['a'])
    """
    later = """
        assert not os.path.exists('a')
        os.system(re.search(r'To take the(?:m): (.*)', prompt)[1])
        write('told', prompt)
    """
    run = orchestrate(product, first, later)
    eventually((board / "asking").exists)
    product.kill("server")
    (board / "killed").touch()
    product.up()
    children(run, 2)
    product.kill("server")
    product.up()
    run.request("review")
    a, b = children(run, 2)
    assert [each["status"] for each in (a, b, *children(b, 1))] == ["done"] * 3
    told = (run.worktree / "told").read_text()
    assert 'Result: {"count": 2}' in told and "leaf done" in told
    assert (run.worktree / "a").read_text() == "from the parent"
    assert a.do("promote").status_code == 409
    assert [each["id"] for each in product.get("/runs")["items"]] == [run.id]
    product.cli("audit", "export", "--run", run.id, "-o", file := product.folder / "tree.jsonl")
    assert product.cli("audit", "verify", file, "--json") and b.id in file.read_text()


def test_limits_refuse_a_call_and_a_child_is_never_laxer_than_its_parent(product):
    deeper = "say(tool('run_delegate', key='x', prompt='x')); say(ask('rm -r .'))"
    first = f"""
        say(tool('run_plan', children=[{{'key': k, 'prompt': 'x'}} for k in 'abc']))
        say(delegate('a', {deeper!r}, orchestrates=True, mode='hands-off'))
        say(delegate('a', 'other'))
        say(delegate('b', 'pass', runner='unknown'))
        say(delegate('b', 'pass', after=['a']))
    """
    later = "say(delegate('c', 'pass')); write('done')"
    run = orchestrate(
        product, first, later, max_depth=1, max_fanout=2, budget={"max_child_runs": 2}
    )
    [child] = children(run, 1)
    assert [child.request().id] == run["requests"]
    assert (run["status"], child["mode"]) == ("needs_input", "work-along")
    assert product.get(f"/tasks/{run['task_id']}")["lane"] == "attention"
    refused = product.http.post(f"/runs/{child.id}/mode", json={"mode": "hands-off"})
    assert refused.json()["code"] == "mode_not_allowed"
    product.post(f"/runs/{run.id}/mode", mode="hands-off")
    run.request("review")
    for code in ("fanout_limit", "key_taken", "slot_not_found", "child_limit"):
        assert f"Refused ({code})" in run.said
    assert "depth_limit" in child.said and len(run["children"]) == 2


def test_a_waiting_parent_is_interrupted_and_stopping_it_stops_the_tree(product):
    waits = "tool('run_delegate', key='x', prompt='<scr' + 'ipt>time.sleep(99)</scr' + 'ipt>')"
    run = orchestrate(product, f"delegate('a', {waits!r}, orchestrates=True)")
    [child] = children(run, 1)
    [grandchild] = children(child, 1)
    grandchild.agent()
    assert run.do("interrupt").is_success
    run.request("interrupt").answer("resume")
    assert (run["status"], run.processes()) == ("waiting", [])
    run.do("stop")
    assert not grandchild.reaches("stopped").processes() and child["status"] == "stopped"


def test_a_failure_wakes_the_agent_which_cancels_the_rest(product):
    first = """
        delegate('slow', 'time.sleep(99)')
        delegate('dies', 'say("half"); os._exit(1)')
        delegate('next', 'pass', after=['dies'])
    """
    later = "say(tool('run_collect')); tool('run_cancel', key='slow'); write('done')"
    run = orchestrate(product, first, later)
    run.request("review")
    for words in ("slow: running", "dies: failed", "It said:\nhalf", "next: skipped"):
        assert words in run.said
    assert [each["status"] for each in run["children"]] == ["stopped", "failed"]


SPENDS = "reply['usage'] = {'inputTokens': 600, 'outputTokens': 0, 'totalTokens': 600}"


def test_a_tree_stops_at_its_tokens_until_a_person_raises_them(product):
    first = f"for key in 'abc': delegate(key, {SPENDS!r})"
    run = orchestrate(product, first, max_active_children=1, budget={"max_tokens": 1000})
    request = run.request("budget")
    assert (len(run["children"]), run["usage"]["input_tokens"]) == (2, 1200)
    request.answer("raise", values={"limit": 5000})
    assert run.request("review") and len(run["children"]) == 3


def test_children_that_work_at_once_share_what_is_left(product):
    first = "for key in 'ab': delegate(key, 'time.sleep(99)')"
    run = orchestrate(product, first, budget={"max_tokens": 1000})
    assert [each["budgets"][0]["limit"] for each in children(run, 2)] == [500, 500]
    run.do("stop")


@pytest.mark.parametrize(
    ("code", "budget", "problem"),
    [
        ("os._exit(1)", {"consecutive_failures": 1}, "too_many_failures"),
        ("time.sleep(99)", {"wall_clock_minutes": 0.03}, "out_of_time"),
    ],
)
def test_a_tree_fails_at_its_other_limits(product, code, budget, problem):
    first = f"for key in 'ab': delegate(key, {code!r})"
    run = orchestrate(product, first, max_active_children=1, budget=budget).reaches("failed")
    assert run["problem"]["code"] == problem and len(run["children"]) <= 1
    assert all(each["status"] in ("failed", "stopped") for each in run["children"])
