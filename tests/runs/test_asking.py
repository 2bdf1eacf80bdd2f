import pytest

from tests.rig.product import script

WORKS = """
    write('a')
    update('usage_update', used=50_000, size=200_000, cost={'amount': 1.0, 'currency': 'USD'})
    reply['usage'] = {'inputTokens': 90_000, 'outputTokens': 10_000}
"""


def at_review(product, code=WORKS):
    run = product.launch(code)
    return run, run.request("review")


def test_the_agent_answers_in_its_restored_conversation_and_its_changes_are_undone(product):
    run, review = at_review(product)
    expected = product.get(f"/runs/{run.id}/questions")["expected"]
    assert 50_000 < expected["input_tokens"] < 51_000 and 0.5 < expected["cost_usd"] < 0.51
    done = product.try_cli("ask", run["key"], script("say(f'restored: {restored}')"))
    assert done.stdout == "restored: True\n" and "roughly $0.50" in done.stderr
    assert (review["state"], run["status"], run.processes()) == ("open", "needs_input", [])

    asked = run.ask("write('a', 'other'); write('b'); os.system('git add b; git commit -qm x')")
    assert asked["undone"] and review["tree"] == run["tree"]
    assert ((run.worktree / "a").read_text(), (run.worktree / "b").exists()) == ("changed\n", False)
    run.approve().promote()


@pytest.mark.drill
def test_a_decision_ends_an_answer_that_is_still_under_way(product):
    run, review = at_review(product)
    product.post(f"/runs/{run.id}/questions", text=script("write('b'); say('hm'); time.sleep(600)"))
    run.wait(lambda: run.said)
    assert product.http.post(f"/runs/{run.id}/questions", json={"text": "?"}).status_code == 409
    assert "b" not in run.take_over().files("HEAD")
    assert run.processes() == [] and review["state"] == "withdrawn"
    assert product.get(f"/runs/{run.id}/questions")["items"][0]["problem"]["code"] == "cut_off"


def test_an_edit_made_during_the_review_is_never_approved_unseen(product):
    run, review = at_review(product)
    (run.worktree / "unseen").write_text("x")
    run.ask("say('yes')")
    review.answer("approve")
    assert run.do("promote").json()["code"] in ("tree_changed", "not_approved")
    assert run.request("review")["tree"] != review["tree"] and (run.worktree / "unseen").exists()
