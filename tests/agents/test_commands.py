"""Each agent has commands of its own, which a person's text must never start."""

import pytest

from tests.agents.model import plan
from tests.rig import flows
from tests.rig.product import Run

COMMANDS = {"claude": "/context", "codex": "/logout", "gemini": "$memory", "opencode": "/compact"}
SKILL = "---\nname: marmalade\ndescription: Tidy the jar\n---\nPut the lid on.\n"


def launch(runner, project, **task):
    product = runner.product
    task = product.post(f"/projects/{project}/tasks", runner=runner.name, **task)
    runner.runs.append(Run(product, product.post(f"/tasks/{task['id']}/runs")["id"]))
    return runner.runs[-1]


def test_a_task_that_begins_like_a_command_reaches_the_model(product, preset, runner, model):
    title = f"{COMMANDS[preset]} keeps the cookie"
    run = launch(runner, product.project(), title=title, prompt="See the log. " + plan())

    turn = run.wait(lambda: model.turns)[0]
    assert turn.mentions(title) and turn.mentions("See the log.")


@pytest.mark.parametrize("preset", ["opencode"])
def test_a_flows_skill_runs_no_shell_code_from_the_task(product, runner, model):
    project = product.project(product.repository({".agents/skills/marmalade/SKILL.md": SKILL}))
    node = flows.node("work", "ai_coding", action={"prompt": "/marmalade {{ task.prompt }}"})
    product.post(f"/projects/{project}/flows", source=flows.source(node))
    run = launch(runner, project, title="Why does !`touch ran.txt` fail?", flow="own")

    turn = run.wait(lambda: model.turns)[0]
    assert turn.mentions("Put the lid on") and turn.mentions("touch ran.txt")
    assert not (run.worktree / "ran.txt").exists()
