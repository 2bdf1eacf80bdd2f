from tests.agents.model import SPENT_QUOTA, WRONG_KEY
from tests.agents.runner import asks_about


def test_a_refused_key_pauses_the_runner(runner, model):
    model.refusal = WRONG_KEY
    run = runner.launch("write later.txt")

    run.wait(lambda: run["problem"] or runner["paused"])
    assert runner["paused"] and runner["paused"]["code"] == "runner_signed_out", run["problem"]


def test_a_spent_quota_pauses_the_runner_until_it_is_resumed(product, runner, model):
    model.refusal = SPENT_QUOTA
    run = runner.launch("write later.txt")

    run.wait(lambda: run["problem"] or runner["paused"])
    assert runner["paused"] and runner["paused"]["code"] == "quota_spent", run["problem"]

    model.refusal = None
    product.post(f"/runners/{runner.name}/resume")
    asks_about(run, "later.txt")
