import json

import psutil
import pytest

from tests.policy.test_modes import heard
from tests.rig.product import is_alive

SETTINGS = {"tool_wait_seconds": 1.5, "elevation": "env GRANTED=no"}
ASKS = "tool('ask_human', question='Which file?', options=['a.yaml', 'a.json'])"
PATIENT = f"next(said for said in iter(lambda: {ASKS}, None) if 'Nobody' not in said)"
ONLY_ONCE = """
    if 'You ' + 'asked' in prompt:
        write('heard', prompt.rpartition('You ' + 'asked')[2])
    else:
        {}
"""


@pytest.mark.parametrize(
    ("option", "text", "told"),
    [
        ("a.json", "", "answered: a.json"),
        ("answer", "b.toml", "answered: b.toml"),
        ("decline", "", "declined"),
    ],
)
def test_any_agent_can_ask_through_its_tool_in_any_mode(product, option, text, told):
    run = product.launch(f"write('heard', {PATIENT})", mode="hands-off")
    request = run.request("question")
    assert [each["id"] for each in request["options"]] == ["a.yaml", "a.json", "answer", "decline"]
    assert (request["title"], request.try_answer("answer").status_code) == ("Which file?", 422)
    request.answer(option, text=text).reaches("delivered")
    assert told in heard(run)


def test_an_elicitation_is_answered_by_a_suggestion_or_by_its_fields(product):
    run = product.launch("""
        colour = {'oneOf': [{'const': 'r', 'title': 'Red'}, {'const': 'g', 'title': 'Green'}]}
        said = [elicit('Colour?', colour=colour)]
        said.append(elicit('Size?', n={'type': 'integer', 'maximum': 5}, ok={'type': 'boolean'}))
        write('heard', json.dumps([*said, elicit('More?', more={'type': 'string'})]))
    """)
    assert run.request("question")["fields"][0]["label"] == "r: Red · g: Green"
    run.request("question").answer("g").reaches("delivered")
    for n in ("many", 1.5, 6):
        assert run.request("question").try_answer("answer", values={"n": n}).status_code == 422
    product.cli(
        "answer", run.request("question").id, "answer", "--value", "n=3", "--value", "ok=yes"
    )
    run.request("question").answer("decline")
    contents = [each.get("content", each["action"]) for each in json.loads(heard(run))]
    assert contents == [{"colour": "g"}, {"n": 3, "ok": True}, "decline"]


@pytest.mark.parametrize(
    "gives_up",
    [
        f"say({ASKS})",
        "m = Mcp(); m.send(id='x', method='tools/call', params={'name': 'ask_human', 'arguments': "
        "{'question': 'Which file?'}}); "
        "m.send(method='notifications/cancelled', params={'requestId': 'x'}); m.request('ping')",
    ],
    ids=["released", "timed out"],
)
def test_a_question_outlasts_the_agents_patience_and_holds_no_process(product, gives_up):
    run = product.launch(ONLY_ONCE.format(gives_up))
    request = run.request("question")
    run.wait(lambda: request["parked"] and not run.processes())
    product.cli("restart")
    request.answer("answer", text="b.toml").reaches("delivered")
    assert heard(run) == ": Which file?\nA person answered: b.toml"


def test_an_answer_that_no_fence_confirmed_is_told_again_in_a_prompt(product):
    code = """m = Mcp(pings=False); write('a')
        while 'Nobody' in m.call('ask_human', question='Q'): pass"""
    run = product.launch(ONLY_ONCE.format(code))
    run.request("question").answer("answer", text="yes").reaches("delivered")
    assert run.transcript("prompt")[-1] == "You asked: Q\nA person answered: yes"


def test_an_answer_saved_while_the_host_was_dead_reaches_the_recovered_agent(product):
    run = product.launch(ONLY_ONCE.format(PATIENT))
    request = run.request("question")
    product.kill("host")
    request.answer("a.yaml")
    product.up()
    run.wait(lambda: run.do("recover").is_success)
    request.reaches("delivered")
    assert heard(run).endswith("answered: a.yaml")


def test_a_bad_call_says_why_and_troubles_nobody(product):
    calls = "tool('ask_human'), tool('request_secret', name='../x', purpose='p'), tool('other')"
    run = product.launch(f"write('heard', '|'.join([{calls}]))")
    missing, misnamed, unknown = heard(run).split("|")
    assert (
        "question: Field required" in missing and "name:" in misnamed and "no such tool" in unknown
    )


def elevating(command):
    call = f"tool('request_elevation', command={command!r}, reason='To see')"
    return f"write('heard', next(s for s in iter(lambda: {call}, 0) if s[:6] in 'It ran A pers'))"


def test_a_granted_command_runs_once_outside_the_sandbox_in_a_clean_place(product):
    record = product.home.path / "elevated"
    run = product.launch(
        elevating(f"echo ran >> {record}; sleep 2; ls -A; env | sort; exit 3"), mode="hands-off"
    )
    request = run.request("elevation")
    assert request.try_answer("grant", remember="conversation").status_code == 422
    request.answer("grant").answer("grant").reaches("delivered")
    status, *variables = heard(run).splitlines()
    assert (status, record.read_text()) == ("It ran, and ended with exit 3.", "ran\n")
    assert [each.partition("=")[0] for each in variables] == ["HOME", "LANG", "PATH", "PWD"]
    run.request("review").answer("rework")
    run.request("elevation").answer("deny", text="Once is enough")
    assert "Once is enough" in heard(run) and record.read_text() == "ran\n"


def test_a_grant_to_a_parked_agent_serves_its_same_call_once(product):
    record = product.home.path / "elevated later"
    call = f"tool('request_elevation', command='echo ran >> \"{record}\"')"
    run = product.launch(f"write('heard', {call})")
    request = run.request("elevation")
    run.wait(lambda: request["parked"] and not run.processes())
    request.answer("grant").reaches("reused")
    assert "exit 0" in heard(run) and record.read_text() == "ran\n"


def test_an_agent_woken_by_one_answer_waits_for_the_others(product):
    run = product.launch("""
        if 'You ' + 'asked' in prompt:
            write('heard', prompt.rpartition('You ' + 'asked')[2])
        else:
            [tool('ask_human', question=each) for each in 'AB']
    """)
    run.wait(lambda: len(run.open_requests("question")) == 2 and not run.processes())
    first, second = sorted(run.open_requests("question"), key=lambda each: each["title"])
    first.answer("answer", text="a").reaches("delivered")
    run.wait(lambda: not run.processes())
    second.answer("answer", text="b").reaches("delivered")
    assert heard(run) == ": B\nA person answered: b"


def test_a_grant_that_comes_while_another_answer_has_the_agent_awake_is_told_once(product):
    go = product.board / "the grant is saved"
    run = product.launch(f"""
        if 'granted ' + 'it' in prompt:
            write('heard', 'of the grant')
        elif 'You ' + 'asked' in prompt:
            until('{go}')
        else:
            tool('ask_human', question='A'); tool('request_elevation', command='true')
    """)
    question, elevation = run.request("question"), run.request("elevation")
    run.wait(lambda: elevation["parked"] and not run.processes())
    question.answer("answer", text="a").reaches("delivered")
    elevation.answer("grant")
    go.touch()
    assert (heard(run), len(run.transcript("prompt"))) == ("of the grant", 3)


def test_a_slow_commands_result_comes_in_a_prompt_if_the_turn_ended_first(product):
    record = product.home.path / "go on"
    command = f'until [ -e "{record}" ]; do sleep 0.1; done; exit 7'
    call = f"tool('request_elevation', command={command!r})"
    run = product.launch(
        ONLY_ONCE.format(f"say(next(s for s in iter(lambda: {call}, 0) if 'granted' in s))")
    )
    request = run.request("elevation").answer("grant")
    run.wait(lambda: any("still running" in each for each in run.transcript("message")))
    record.touch()
    request.reaches("delivered")
    assert "exit 7" in run.transcript("prompt")[-1]


def test_an_elevated_command_ends_with_the_host_and_asking_again_warns(product):
    record = product.home.path / "its pid"
    run = product.launch(elevating(f'echo $$ > "{record}"; exec sleep 100'))
    run.request("elevation").answer("grant")
    run.wait(lambda: record.exists() and record.read_text())
    command = psutil.Process(int(record.read_text()))
    product.kill("host")
    run.wait(lambda: not is_alive(command))
    product.up()
    run.wait(lambda: run.do("recover").is_success)
    assert run.request("elevation")["may_have_run"]
    run.do("stop")
