"""When a person may ask the agent a question, and what its turn may do."""

import pytest

from commands.run import actions
from domain.run.jobs import outcomes as o
from tests.rig.flows import WORK, command, node
from tests.rig.stage import refused


@pytest.fixture
def asked(stage):
    """A Run at its review, whose agent is answering a question."""
    return stage.launch().end(tree="a").do(actions.ask, "Why?")


def test_a_request_to_write_is_refused_and_one_to_read_is_not(asked):
    answers = [asked.ask(each).decision[0] for each in ("rm a", "touch b", "cat a")]
    assert answers == ["deny", "deny", "allow"]
    [exchange] = asked.say("Because.").state.ask_agent.exchanges
    assert not exchange.reply.undone and len(asked.state.open_requests) == 1


def test_an_agent_that_dies_while_it_answers_costs_only_the_answer(asked):
    [exchange] = asked.crash().state.ask_agent.exchanges
    assert exchange.reply.problem.code == "agent_died"
    assert (asked.status, asked.request.question.kind) == ("needs_input", "review")


def test_a_decision_does_not_wait_for_the_answer(asked):
    assert asked.answer("approve").order.reason == "park"
    [exchange] = asked.end(o.Parked()).state.ask_agent.exchanges
    assert (exchange.reply.problem.code, asked.status) == ("cut_off", "review")


def test_rework_tells_the_agent_what_it_answered(asked):
    asked.say("Because.").answer("rework", "Then mend it.")
    assert "owner asked: Why?\nYou answered: Because." in asked.prompt


def test_a_form_takes_questions_and_a_permission_does_not(stage):
    form = node("form", "form", "work", settings={"form_schema": "f.json"})
    run = stage.launch(flow=stage.flow(form, WORK, files={"f.json": {"fields": []}}))
    [exchange] = run.do(actions.ask, "Why?").say("Because.").state.ask_agent.exchanges
    assert stage.text(exchange.reply.answer) == "Because."

    run.answer("submit").ask("make")
    with refused("cannot_ask", "review or a form"):
        run.do(actions.ask, "Why?")


def test_a_run_with_no_agent_takes_no_questions(stage):
    with refused("cannot_ask", "no agent"):
        stage.launch(command("a", "make")).end(tree="a").do(actions.ask, "Why?")
