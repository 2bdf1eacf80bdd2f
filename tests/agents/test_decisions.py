from tests.agents.model import DONE, KEY
from tests.agents.runner import agent_process, allow, asks_about, deny
from tests.rig.product import is_alive


def test_only_the_allowed_action_happens_and_it_is_promoted(product, runner, model):
    repository = product.repository()
    run = runner.launch("write allowed.txt", "run denied.txt", repository=repository)

    allow(asks_about(run, "allowed.txt"))
    deny(asks_about(run, "denied.txt"))
    run.approve().promote()

    assert repository.files() == {"README.md", "allowed.txt"}
    assert run["sandboxed"] and DONE in run.said
    assert {turn.key for turn in model.turns} == {KEY}
    assert not run.processes()


def test_the_same_agent_hears_the_answer_after_the_server_is_killed(product, runner):
    run = runner.launch("run once.txt", "write denied.txt")
    request = asks_about(run, "once.txt")
    agent = agent_process(run, runner)

    product.kill("server")
    product.up()
    allow(request)

    following = asks_about(run, "denied.txt")
    assert is_alive(agent)
    deny(following)
    run.request("review")
    assert (run.worktree / "once.txt").read_text() == "ran\n"
    assert not (run.worktree / "denied.txt").exists()


def test_a_killed_agent_is_recovered_with_its_conversation_and_still_asks(runner, model):
    run = runner.launch("run first.txt")
    request = asks_about(run, "first.txt")

    agent_process(run, runner).kill()
    run.reaches("crashed")
    assert not run.processes()
    assert run.do("recover").is_success

    run.wait(lambda: set(run["requests"]) - {request.id})
    allow(asks_about(run, "first.txt"))
    run.approve().promote()
    assert run.transcript("notice") == []
    prompts = [text for _, text in model.turns[-1].history if "PLAN[" in text]
    assert len(prompts) == 2, "the model should see the prompt from before the crash too"
