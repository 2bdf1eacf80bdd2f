from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.product import eventually


def test_only_the_allowed_action_happens_and_its_answer_leaves_a_trail(product):
    run = product.launch("""
        for name in ("one", "two"):
            if ask(f"touch {name}") == "allow":
                write(name)
        say("Finished.")
    """)
    first = run.request()
    assert (first["title"], first["action"]["input"]) == ("touch one", {"command": "touch one"})
    assert run["status"] == "needs_input"
    assert (first.try_answer("maybe").status_code, first["state"]) == (422, "open")
    assert first.try_answer("allow").status_code == 202
    eventually(lambda: len(first["trail"]) == 6)
    kinds = [moment["kind"].removeprefix("request.") for moment in first["trail"]]
    assert kinds[:3] == ["opened", "answer_saved", "delivery_attempted"]
    assert set(kinds[3:]) == {"delivery_reported", "answer_delivered", "action_finished"}
    assert first["state"] == "delivered"
    run.request().answer("deny").reaches("delivered")
    run.request("review")
    assert [file["path"] for file in product.get(f"/runs/{run.id}/diff")["files"]] == ["one"]


def test_one_of_many_racing_answers_wins_and_the_losers_see_it(product):
    run = product.launch("write('heard', ask('ls'))")
    request = run.request()
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(request.try_answer, ["allow", "deny"] * 4))
    winner = request["answer"]["option"]
    for option, reply in zip(["allow", "deny"] * 4, replies, strict=True):
        assert reply.is_success == (option == winner)
        if not reply.is_success:
            assert (reply.status_code, reply.json()["code"]) == (409, "already_answered")
            assert reply.json()["answer"] == {"option": winner, "by": "owner"}
    run.request("review")
    assert (run.worktree / "heard").read_text() == winner


def test_a_denial_that_ends_the_turn_is_explained_and_the_agent_goes_on(product):
    run = product.launch("write('a'); ask('rm -rf build'); reply['stopReason'] = 'cancelled'")
    run.request().answer("deny", text="Keep the build")
    run.request("review")
    assert "rm -rf build\n  Reason: Keep the build" in run.said


def test_an_agent_that_ignores_fences_acknowledges_by_completing_the_call(product):
    runner = product.add_runner("no-fences", "no-fences")
    run = product.launch("ask('one'); ask('two', finish=False); write('a')", runner=runner)
    run.request().answer("allow").reaches("delivered")
    assert run.request().answer("allow").reaches("outcome_unknown").code == "outcome_unknown"


def test_a_request_that_the_agent_takes_back_can_no_longer_be_answered(product):
    run = product.launch("""
        wait = begin_asking("ls")
        until("go")
        send(method="$/cancel_request", params={"requestId": 0})
        write("heard", str(wait()))
    """)
    request = run.request()
    (run.worktree / "go").touch()
    reply = request.reaches("withdrawn").try_answer("allow")
    assert (reply.status_code, reply.json()["code"]) == (410, "no_longer_pending")


@pytest.mark.drill
def test_stop_withdraws_the_request_and_ends_an_agent_that_ignores_cancel(product):
    run = product.launch(
        "write('kept'); ask('ls')", runner=product.add_runner("stubborn", "stubborn")
    )
    request = run.request()
    assert run.processes()
    assert run.do("stop").is_success
    assert run.reaches("stopped").processes() == []
    assert request["state"] == "withdrawn"
    assert (run.worktree / "kept").exists()


def test_an_agent_that_dies_with_a_request_open_is_crashed_and_recoverable(product):
    run = product.launch("write('how', str(restored)); restored or ask('ls')")
    request = run.request()
    run.agent().kill()
    assert run.reaches("crashed")["problem"]["code"] == "agent_died"
    assert request.try_answer("allow").json()["code"] == "session_ended"
    assert run.do("recover").is_success
    run.request("review")
    assert (run.worktree / "how").read_text() == "True"
    assert "REPLAYED" not in run.said


def test_several_requests_may_be_open_at_once_and_each_offers_the_agents_own_options(product):
    options = [("y!", "allow_once"), ("Y Y", "allow_always"), ("nö", "reject_once"), ("0", "new")]
    run = product.launch(f"""
        waits = {{name: begin_asking(name, kind='other', options={options}) for name in "abc"}}
        for name, wait in waits.items():
            write(name, wait())
    """)
    run.wait(lambda: len(run["requests"]) == 3)
    a, b, c = sorted(run.open_requests("permission"), key=lambda each: each["title"])
    assert [(each["id"], each["kind"]) for each in a["options"]] == options
    c.answer("y!").reaches("delivered")
    product.cli("answer", b.id[:8], "deny")
    a.answer("y!")
    run.request("review")
    assert [(run.worktree / name).read_text() for name in "abc"] == ["y!", "nö", "y!"]
