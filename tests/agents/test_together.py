import asyncio

import pytest

from tests.agents.model import DONE, plan
from tests.agents.runner import Runner
from tests.assistants.test_mcp import call, connected
from tests.rig import flows
from tests.rig.product import eventually

SEVERAL_STARTS_SECONDS = 180


@pytest.mark.parametrize("presets", [("claude", "codex"), ("gemini", "opencode")])
def test_two_different_agents_draft_verify_and_agree(product, model, presets):
    runners = {each: Runner(product, each, model).add("--no-check").name for each in presets}
    participants = [{"id": each} for each in presets]
    node = flows.node(
        "plan", "consensus", "review", prompt=plan("read README.md"), participants=participants
    )
    choices = {"runner": runners[presets[0]], "bindings": runners, "mode": "run-it-yourself"}
    run = flows.launch(product, node, flows.human("review"), choices=choices)
    eventually(lambda: run["requests"] or run["problem"], SEVERAL_STARTS_SECONDS)
    log = flows.body(run, "debate_log")
    assert [log.count(f"## {each}: agrees") for each in presets] == [1, 1], log
    assert flows.body(run, "consensus_plan") == DONE
    assert {each["runner"] for each in run["children"]} == set(runners.values())
    run.do("stop")


def test_it_delegates_to_a_child_and_is_told_the_result(product, runner):
    node = flows.node("lead", "orchestrator", action={"prompt": plan("delegate part", "write a")})
    run = flows.launch(product, node, choices={"runner": runner.name, "mode": "hands-off"})
    runner.runs.append(run)
    eventually(lambda: run["requests"] or run["problem"], SEVERAL_STARTS_SECONDS)
    assert [each["status"] for each in run["children"]] == ["done"], run["problem"]
    assert runner.model.turns[-1].mentions("## part: done")


@pytest.mark.parametrize("preset", ["claude"])
def test_the_official_client_lists_the_inbox_and_relays_an_answer(product, runner):
    request = (run := runner.launch("write relayed.txt")).request()
    token = product.post("/tokens", name="assistant", scopes=["answer"])["token"]

    async def relay():
        async with connected(product, token) as client:
            inbox = await call(client, "list_inbox")
            [found] = (each for each in inbox["items"] if each["id"] == request.id)
            option = next(each["id"] for each in found["options"] if each["kind"] == "allow_once")
            await call(client, "answer_request", request=request.id, option=option)

    asyncio.run(relay())
    assert run.request("review") and (run.worktree / "relayed.txt").exists()
