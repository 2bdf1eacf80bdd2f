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


def test_a_child_asks_through_its_parent_and_its_changes_come_back(product):
    first = """delegate('a', "ask('touch a'); write('a'); say('a is done')")"""
    later = "os.system(re.search(r'To take the(?:m): (.*)', prompt)[1]); say(tool('run_collect'))"
    run = orchestrate(product, first, later)
    [child] = children(run, 1)
    assert [child.request().id] == run["requests"] and run["status"] == "needs_input"
    assert product.get(f"/tasks/{run['task_id']}")["lane"] == "attention"
    child.request().answer("allow")
    run.request("review")
    assert "a is done" in run.said and (run.worktree / "a").exists()
    assert [each["status"] for each in run["children"]] == ["done"]
