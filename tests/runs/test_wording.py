"""An agent gets a task's title with its prompt, and never takes a person's text for a command."""

import pytest

from domain.task.wording import LEAD_IN, as_text, statement
from tests.dialogs.talk import Dialog
from tests.rig import flows
from tests.rig.product import Run, script

TITLE = "/logout keeps the cookie"
WRITES = script("write('a', prompt)")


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


def test_a_built_in_flow_and_a_question_tell_the_title_and_as_text(product):
    run = product.launch("write('a')", title=TITLE)
    run.request("review")
    run.ask("say('Because.')", text="/status of what?")
    work, question = run.transcript("prompt")
    assert work.startswith(f"{LEAD_IN}{TITLE}\n\n<script>")
    assert question.startswith(f"{LEAD_IN}/status") and f"The task was:\n{TITLE}\n\n" in question


def test_a_dialogs_messages_are_text(product):
    run = Dialog.start(product)
    assert run.try_send("/logout").is_success
    run.end().reaches("done")
    assert run.transcript("prompt")[1] == f"{LEAD_IN}/logout"


def test_only_a_flows_own_words_are_a_command_and_a_command_gets_the_bare_prompt(product):
    def agent(id, prompt, then):
        return flows.node(id, "ai_coding", then, action={"prompt": prompt + WRITES})

    project = product.project()
    source = flows.source(
        agent("skill", "/mend {{ task.prompt }}", "chosen"),
        agent("chosen", "/{{ task.prompt }}", "both"),
        agent("both", "About {{ task.title }}: {{ task.prompt }}", "bare"),
        flows.command("bare", "printf %s {{ task.prompt }} > bare"),
    )
    product.post(f"/projects/{project}/flows", source=source)
    choices = {"title": "logout", "prompt": "See !`ls`", "flow": "own"}
    task = product.post(f"/projects/{project}/tasks", **choices)
    run = Run(product, product.post(f"/tasks/{task['id']}/runs")["id"]).reaches("review")
    assert [each.removesuffix(WRITES) for each in run.transcript("prompt")] == [
        "/mend logout\n\nSee ! `ls`",
        f"{LEAD_IN}/logout\n\nSee !`ls`",
        "About logout: See !`ls`",
    ]
    assert (run.worktree / "bare").read_text() == "See !`ls`"


@pytest.mark.parametrize(("own", "start"), [("/plan ", "/plan "), ("", LEAD_IN)])
def test_the_participants_of_a_consensus_are_told_as_their_parent_would_be(product, own, start):
    participants = [{"id": "a"}, {"id": "b"}]
    prompt = own + "{{ task.prompt }}"
    node = flows.node("plan", "consensus", prompt=prompt, participants=participants)
    run = flows.launch(product, node, choices={"title": TITLE})
    child = Run(product, run.wait(lambda: [c["id"] for c in run["children"] if c["id"]])[0])
    assert child.wait(lambda: child.transcript("prompt"))[0].startswith(start + TITLE)
    run.do("stop")
