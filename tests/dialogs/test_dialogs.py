import os
import pty
import subprocess
from secrets import token_hex

from tests.dialogs.talk import Dialog
from tests.rig.people import holding, refusal, teammate
from tests.rig.product import numbers, script


def test_messages_sent_mid_turn_are_saved_and_then_each_delivered_once_in_order(product):
    go = product.board / f"go{next(numbers)}"
    run = Dialog.start(product, f"say('a'); until('{go}')")
    run.wait(lambda: run.said)
    for _ in range(2):
        assert run.try_send(script("say('b')"), headers={"Idempotency-Key": run.id}).is_success
    run.send("say(f'c {restored}')").end()
    assert run.states() == ["saved", "saved"]
    assert refusal(run.try_send("Too late")) == (409, "dialog_not_open")
    go.touch()
    run.reaches("done")
    assert (run.said, run["result"], run.states()) == ("abc True", "c True", ["delivered"] * 2)
    assert run.transcript("prompt")[1:] == [script("say('b')"), script("say(f'c {restored}')")]


def test_an_idle_dialog_holds_nothing_and_its_card_names_who_wrote_last(product):
    member = teammate(product, "member", project := product.project())
    run = Dialog.start(product, project=project)
    Dialog(member, run.id).send("say('Again.')").idle()
    task = product.get(f"/tasks/{run['task_id']}")
    assert (task["lane"], task["needs"], run["requests"]) == ("attention", [member.name], [])
    assert (run["status"], run.processes()) == ("waiting", [])
    admissions = [e["type"] for e in product.events("admission/this") if e["data"]["run"] == run.id]
    assert admissions[-1] == "signoff.admission.released"


def test_rework_returns_to_the_dialog_and_a_sender_cannot_be_the_second_person(product):
    project = product.change(product.project(test="test -e a"), second_person=True)
    launcher, sender = (teammate(product, "member", project) for _ in "ab")
    run = Dialog(product, Dialog.start(launcher, project=project).id)
    Dialog(sender, run.id).send("write('a')").end()
    review = Dialog(sender, run.id).request("review")
    assert review.try_answer("approve").json()["code"] == "second_person_needed"
    assert refusal(run.try_send("More")) == (409, "dialog_not_open")
    review.answer("rework", text=script("write('b')"))
    assert run.idle().transcript("prompt")[-1] == "Feedback from review:\n" + script("write('b')")
    Dialog(sender, run.id).send("write('c')").end()
    run.approve().promote()
    assert {"a", "b", "c"} <= {each.name for each in run.worktree.iterdir()}


def test_an_agent_that_cannot_restore_its_conversation_is_given_what_was_said(product):
    runner = product.add_runner(f"forgetful{next(numbers)}", "no-load")
    run = Dialog.start(product, "say('o' + 'ne')", runner=runner)
    run.send("say('t' + 'wo')").send("say('three')").idle()
    told = run.transcript("prompt")[-1]
    assert told.startswith(script("say('three')")) and run.said == "onetwothree"
    earlier = ("say('o' + 'ne')", "You:\none", "say('t' + 'wo')", "You:\ntwo")
    assert sorted(earlier, key=told.index) == list(earlier)

    run.do("stop")
    again = Dialog(product, run.reaches("stopped").do("relaunch").json()["id"]).idle()
    [told] = again.send("say('four')").idle().transcript("prompt")
    assert again.said == "four" and "You:\ntwo" in told


def test_a_turn_that_crashed_is_repeated_openly_and_before_the_next_message(product):
    run = Dialog.start(product).idle()
    run.send("say('b') if 'not ' + 'new' in prompt else os._exit(1)").send("say('c')")
    assert run.reaches("crashed").states() == ["saved", "saved"]
    assert run.do("recover").is_success
    assert (run.idle().said, run.states()) == ("Hello.bc", ["delivered"] * 2)


def test_an_interrupted_message_resumes_as_a_repeat_and_may_ask_for_permission(product):
    run = Dialog.start(product).send(
        "say(ask('touch a')) if 'not ' + 'new' in prompt else ask('x')"
    )
    run.request()
    assert run.states() == ["delivered"] and run.do("interrupt").is_success
    run.send("say('!')").request("interrupt").answer("resume")
    run.request().answer("allow")
    assert run.idle().said == "Hello.allow!"


def test_a_failed_check_is_the_agents_next_turn_and_opens_the_dialog_again(product):
    run = Dialog.start(product, "write('a')", product.project(test="test -e b")).end().idle()
    assert run.transcript("prompt")[-1].startswith("Feedback from check")
    assert run.send("write('b')").end().approve()["promotable"]


def test_messages_are_masked_and_bounded_and_a_stop_shows_those_never_delivered(product):
    project, secret = product.project(), token_hex(12)
    product.post(f"/projects/{project}/secrets", name="TOKEN", value=secret, for_agents=True)
    run = Dialog.start(product, project=project).send("say('Busy.'); until('never')")
    run.wait(lambda: run.states() == ["delivered"])
    assert [run.try_send(text).status_code for text in (" ", "x" * 10_001, "\0")] == [422] * 3
    assert all(run.try_send(f"Use {secret}").is_success for _ in range(19))
    assert refusal(run.try_send("One more")) == (409, "too_many_messages")
    assert secret not in str(product.get(f"/runs/{run.id}/messages"))
    run.do("stop")
    assert run.reaches("stopped").states() == ["delivered"] + ["undelivered"] * 19


def test_only_a_dialog_takes_messages_and_a_lax_one_only_from_who_may_answer(product):
    plain = Dialog(product, product.launch().id)
    assert refusal(plain.try_send("Hello")) == refusal(plain.do("end-dialog"))
    assert refusal(plain.try_send("Hello")) == (409, "dialog_not_open")
    token = product.post("/tokens", name=f"writer{next(numbers)}", scopes=["read", "write"])
    lax = Dialog(holding(product, token["token"]), Dialog.start(product, mode="hands-off").id)
    assert refusal(lax.try_send("Hello")) == refusal(lax.do("end-dialog")) == (403, "scope_needed")


def test_the_cli_starts_a_dialog_continues_it_and_ends_it(product):
    started = product.cli("chat", script("say('Hello.')"), "--project", product.project(), "--json")
    said = product.cli("chat", "--to", started["key"], script("write('a'); say('Written.')"))
    assert "Written.\nWaiting for a message from" in said
    assert "delivered" in product.cli("messages", started["key"])
    assert "--to" in product.refused("chat")
    product.cli("chat", "--to", started["key"], "--end", "-d")
    assert Dialog(product, started["id"]).approve().promote()["promoted_commit"]


def test_at_a_terminal_the_cli_asks_for_each_message_until_the_dialog_is_ended(product):
    run = Dialog.start(product).idle()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, (script("say('Typed.')") + "\n/end\n").encode())
    command = [product.program, "chat", "--to", run.id]
    try:
        subprocess.run(
            command, env=product.env, stdin=terminal, stdout=terminal, timeout=60, check=True
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert (run["status"], run["result"]) == ("done", "Typed.")
