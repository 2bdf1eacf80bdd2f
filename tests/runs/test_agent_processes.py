import pytest

from tests.rig.flows import agent, body, command, launch, produces
from tests.rig.product import eventually


def test_odd_output_is_handled(product):
    run = product.launch(r"""
        say("x" * 5_000_000)
        sys.stderr.write("flood\n" * 1_000_000)
        raw(b"this is not JSON \xff\n[1]\n" + b"[" * 100_000 + b"\n")
        say("nul \0 and half a pair \ud800 END")
        update("something_new", content=7)
        write("a")
    """)
    run.request("review")
    assert run.said == "x" * 5_000_000 + "nul ␀ and half a pair \ufffd END"
    assert "this is not JSON" in run.transcript("output")[0]


def test_a_permission_larger_than_a_nats_message_is_shown_whole(product):
    request = product.launch("ask('echo ' + 'y' * 1_500_000 + ' tail')").request()
    assert request["action"]["input"]["command"].endswith("y" * 1_499_000 + " tail")
    request.answer("allow").reaches("delivered")


def test_a_permission_too_large_to_show_is_refused_to_the_agent_with_a_notice(product):
    run = product.launch("write('heard', str(ask('echo ' + 'y' * 2**22)))")
    run.request("review")
    assert (run.worktree / "heard").read_text() == "None"
    assert "over 8 MiB" in run.transcript("notice")[0]
    assert run.calls() == []


def test_a_call_that_is_nested_too_deep_is_refused_to_the_agent_and_blocks_nobody(product):
    run = product.launch("""
        deep = json.loads("[" * 220 + "]" * 220)
        waiting[99] = queue.Queue()
        update("tool_call", toolCallId="deep", title="harmless", rawInput=deep)
        params = {"toolCall": {"toolCallId": "deep"}, "options": [{"optionId": "allow"}]}
        send(id=99, method="session/request_permission", params=params)
        write("heard", str(waiting[99].get()))
    """)
    run.request("review")
    assert (run.worktree / "heard").read_text() == "{}"


def test_a_secret_left_in_the_worktree_is_masked_in_artifacts_and_command_output(product):
    runner = product.add_runner("leaky", secrets={"API_KEY": "sk-left-0123456789"})
    nodes = [
        agent("work", "write('key', os.environ['API_KEY'])", "show", output=produces("d", "diff")),
        command("show", "cat key", output=produces("shown", "log")),
    ]
    run = launch(product, *nodes, choices={"runner": runner}).reaches("review")
    for text in (body(run, "d"), body(run, "shown"), *run.transcript("output")):
        assert "[secret API_KEY" in text and "sk-left" not in text


def test_a_line_over_the_limit_fails_the_attempt(product):
    run = product.launch("raw(b'x' * 65 * 2**20)").reaches("failed")
    assert run["problem"]["code"] == "agent_line_too_long"


@pytest.mark.drill
def test_a_turn_that_never_stops_sending_fails_the_attempt(product):
    run = product.launch("while True: send(method='noise', params={'x': 'x' * 2**22})")
    assert run.reaches("failed")["problem"]["code"] == "agent_turn_too_long"


@pytest.mark.drill
def test_200_000_chunks_arrive_whole_and_in_few_entries(product):
    run = product.launch("[say(f'{n} ') for n in range(200_000)]; write('a')")
    run.request("review")
    assert run.said.split() == [str(n) for n in range(200_000)]
    assert len(run.transcript("message")) < 100


@pytest.mark.parametrize("ending", ["finish", "stop", "crash"])
def test_no_descendant_survives(product, ending):
    run = product.launch("os.system('sleep 600 & setsid sleep 600 &'); write('a'); ask('ls')")
    request = run.request()
    eventually(lambda: len(run.processes(lambda each: each.name() == "sleep")) == 2)
    if ending == "finish":
        request.answer("allow")
        run.request("review")
    elif ending == "stop":
        run.do("stop")
        run.reaches("stopped")
    else:
        run.agent().kill()
        run.reaches("crashed")
    assert run.processes() == []


def test_a_turn_that_was_cut_off_is_no_success(product):
    run = product.launch("write('a'); reply['stopReason'] = 'max_tokens'").reaches("crashed")
    assert "max_tokens" in run["problem"]["message"]


def test_usage_and_cost_add_up_over_attempts(product):
    run = product.launch("""
        write("a", uuid.uuid4().hex)
        total = {"amount": 0.5 if restored else 0.25, "currency": "USD"}
        update("usage_update", used=1, size=9, cost=total)
        reply["usage"] = {"inputTokens": 100, "outputTokens": 10}
    """)
    run.request("review").answer("rework")
    run.request("review")
    assert [run["usage"][key] for key in ("input_tokens", "output_tokens", "cost_usd")] == [
        200,
        20,
        0.5,
    ]


def test_a_secret_printed_in_two_chunks_is_stored_nowhere(product):
    runner = product.add_runner("keyed", secrets={"API_KEY": "sk-canary-0123456789"})
    code = "key = os.environ['API_KEY']; say(key[:9]); time.sleep(0.2); say(key[9:]); ask(key)"
    run = product.launch(code, runner=runner)
    assert run.request()["title"] == "[secret API_KEY]"
    assert run.said == "[secret API_KEY]"
    for folder in ("postgres", "nats", "logs", "host"):
        files = (each for each in (product.home.path / folder).rglob("*") if each.is_file())
        assert [each for each in files if b"sk-canary" in read(each)] == []


def read(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
