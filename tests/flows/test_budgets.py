import pytest

from commands.runner import add_runner
from domain.budget import Budget
from domain.refusals import Invalid
from domain.runner import RunnerConfig
from tests.rig.flows import agent, launch
from tests.rig.product import Run, eventually
from tests.rig.stage import Stage
from tests.upgrades.history import History
from tests.upgrades.scenes.runs import WORK

SPEND = """
    def spend(amount):
        update("usage_update", used=1, size=9, cost={"amount": amount, "currency": "USD"})
    write("a")
    if not restored:
        spend(0.85); until("more"); spend(1.2); time.sleep(600)
"""


def timeline(run):
    return [each["text"] for each in run.product.get(f"/runs/{run.id}/timeline")["items"]]


def test_a_budget_warns_then_ends_the_agent_before_it_asks(product):
    run = launch(product, agent("work", SPEND, settings={"limits": {"maxCostUsd": 1}}))
    eventually(lambda: "The node work has used $0.85 of its $1.00" in timeline(run))
    assert run["status"] == "running"
    (run.worktree / "more").touch()
    request = run.request("budget")
    assert run.processes() == []
    assert request.try_answer("raise", values={"limit": 1.1}).json()["errors"].keys() == {"limit"}
    request.answer("raise")
    assert run.reaches("review")["usage"]["cost_usd"] == 1.2


def test_a_tasks_budget_counts_all_its_runs(product):
    code = "write('a'); reply['usage'] = {'inputTokens': 90, 'outputTokens': 20}"
    first = product.launch(code, task_budget={"tokens": 100})
    first.request("review")
    second = Run(product, product.post(f"/tasks/{first['task_id']}/runs")["id"])
    request = second.request("budget")
    assert request["reason"]["message"].startswith("The task has used 110 tokens of its 100")
    assert second.transcript("prompt") == []
    request.answer("stop")
    assert second["status"] == "stopped"


def test_a_budget_that_the_agents_reports_cannot_trip_is_warned_of(product):
    run = product.launch(run_budget={"cost_usd": 1})
    run.request("review")
    assert "The Run has used an unknown amount of its $1.00" in timeline(run)


def test_an_agent_that_reports_no_cost_needs_a_limit_that_can_stop_it():
    stage = Stage(History())
    stage.do(add_runner, RunnerConfig(name="codex", command=("codex",), preset="codex"), {})
    with pytest.raises(Invalid, match="codex reports no cost"):
        stage.launch(WORK, runner="codex", run_budget=Budget(cost_usd=1))
    assert stage.launch(WORK, runner="codex", run_budget=Budget(cost_usd=1, minutes=5))


def test_time_runs_out_and_an_unknown_cost_stays_unknown(product):
    project = product.project()
    product.cli("project", "set", "-p", project, "--run-budget", "minutes=0.05,cost_usd=1")
    run = product.launch("time.sleep(600)", project)
    assert "minutes" in run.request("budget")["reason"]["message"]
    assert run["usage"]["cost_usd"] is None
    assert (
        "has used an unknown amount of its $1.00"
        in product.http.get(f"{product.url}/runs/{run.id}").text
    )


def test_an_agent_that_repeats_one_call_is_escalated(product):
    run = product.launch("""
        for n in range(5):
            update("tool_call", toolCallId=str(n), title="ls", status="completed")
        time.sleep(600)
    """)
    request = run.request("escalation")
    assert request["reason"]["code"] == "agent_repeating"
    request.answer("interrupt")
    run.request("interrupt")


def test_silence_is_escalated_until_the_agent_speaks_but_waiting_for_a_person_is_not(own_product):
    product = own_product(silence_minutes=0.04)
    waiting = product.launch("ask('ls')")
    waiting.request()
    run = product.launch("until('speak'); say('Back'); ask('ls')")
    request = run.request("escalation")
    assert request["reason"]["code"] == "agent_silent"
    assert waiting.open_requests("escalation") == []
    (run.worktree / "speak").touch()
    request.reaches("withdrawn")
