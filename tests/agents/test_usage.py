import pytest

from domain.runner import REPORT_NO_COST
from tests.agents.model import INPUT_TOKENS, OUTPUT_TOKENS, plan
from tests.agents.runner import allow, asks_about


def test_usage_is_recorded_once_though_the_conversation_is_restored(preset, runner, model):
    run = runner.launch("write first.txt")
    allow(asks_about(run, "first.txt"))
    review = run.request("review")
    first = run["usage"]
    calls = 1 if preset == "opencode" else 2  # OpenCode counts only a turn's last call.
    assert first["input_tokens"] == calls * INPUT_TOKENS
    assert first["output_tokens"] == calls * OUTPUT_TOKENS
    assert bool(first["cost_usd"]) == (preset not in REPORT_NO_COST)

    review.answer("rework", text=plan("write second.txt"))
    run.wait(lambda: run.open_requests("permission"))
    allow(asks_about(run, "second.txt"))
    run.request("review")

    assert len(model.turns[-1].results) == 2, "the first turn should have been restored"
    for name in ("input_tokens", "output_tokens", "cost_usd"):
        assert run["usage"][name] == pytest.approx(first[name] and 2 * first[name])
