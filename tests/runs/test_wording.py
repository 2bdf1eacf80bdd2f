"""An agent gets a task's title with its prompt, and never takes a person's text for a command."""

import subprocess

import pytest

from commands.run import actions, dialog
from domain.task.wording import LEAD_IN, as_text, statement
from tests.rig.flows import command, node

TITLE = "/logout keeps the cookie"


@pytest.mark.parametrize(
    ("title", "prompt", "told"),
    [
        ("Export drops a row", "See the log", "Export drops a row\n\nSee the log"),
        ("Export drops a row", "Export drops a row", "Export drops a row"),
        ("Why does the ex…", "Why  does the export fail?", "Why  does the export fail?"),
    ],
)
def test_a_title_is_told_once(title, prompt, told):
    assert statement(title, prompt) == told


@pytest.mark.parametrize("text", ["/logout", " \n/ logout", "\ufeff/clear", "$memory show", "!ls"])
def test_whatever_an_agent_could_take_for_a_command_gets_a_lead_in(text):
    assert (as_text(text), as_text(f"Mend {text}")) == (LEAD_IN + text, f"Mend {text}")


def test_a_built_in_flow_and_a_question_tell_the_title_and_as_text(stage):
    run = stage.launch(title=TITLE)
    assert run.prompt.startswith(f"{LEAD_IN}{TITLE}\n\nFix.")
    run.end(tree="a").do(actions.ask, "/status of what?")
    assert (
        run.prompt.startswith(f"{LEAD_IN}/status") and f"The task was:\n{TITLE}\n\n" in run.prompt
    )


def test_a_dialogs_messages_are_text(stage):
    run = stage.dialog().say("Hello.").do(dialog.send, "/logout")
    assert run.work.sequel == f"{LEAD_IN}/logout"


@pytest.mark.parametrize(
    ("template", "told"),
    [
        ("/mend {{ task.prompt }}", "/mend logout\n\nSee ! `ls`"),
        ("/{{ task.prompt }}", f"{LEAD_IN}/logout\n\nSee !`ls`"),
        ("About {{ task.title }}: {{ task.prompt }}", "About logout: See !`ls`"),
    ],
)
def test_only_a_flows_own_words_are_a_command(stage, template, told):
    own = node("work", "ai_coding", action={"prompt": template})
    assert stage.launch(own, title="logout", prompt="See !`ls`").prompt == told


def test_a_command_gets_the_bare_prompt(stage):
    bare = command("bare", "printf %s {{ task.prompt }}")
    run = stage.launch(bare, title="logout", prompt="See !`ls`")
    assert subprocess.check_output(["bash", "-c", run.work.script], text=True) == "See !`ls`"


@pytest.mark.parametrize(("own", "start"), [("/plan ", "/plan "), ("", LEAD_IN)])
def test_the_participants_of_a_consensus_are_told_as_their_parent_would_be(stage, own, start):
    participants = [{"id": "a"}, {"id": "b"}]
    agree = node("plan", "consensus", prompt=own + "{{ task.prompt }}", participants=participants)
    child = stage.launch(agree, title=TITLE).children[0]
    assert child.prepare().prompt.startswith(start + TITLE)
