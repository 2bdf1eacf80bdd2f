from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.rig.flows import agent, launch
from tests.rig.product import eventually


def statuses(runs):
    return sorted(run["status"] for run in runs)


def test_ten_launches_and_resumes_at_once_under_a_cap_of_three_run_three(own_product):
    product = own_product(max_concurrent_runs=3)
    repository = product.repository()
    project = product.project(repository)
    tip = repository.commit({"later": "x"})
    launch_one = partial(product.launch, "ask('go'); write('a')", project)
    runs, starts = [], [lambda: runs.append(launch_one())] * 7
    for _ in range(3):
        runs.append(run := launch_one())
        assert run.request() and run.do("interrupt").is_success
        starts.insert(len(runs), partial(run.request("interrupt").answer, "resume"))
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda start: start(), starts))
    eventually(lambda: statuses(runs) == ["needs_input"] * 3 + ["pending"] * 7)
    for _ in runs:  # A Run at its review holds no slot, so all get their turn.
        asking = eventually(lambda: [r for run in runs for r in run.open_requests("permission")])
        asking[0].answer("allow").reaches("delivered")
    for run in runs:
        run.request("review")
    assert {run["base"] for run in runs} == {tip}
    assert len({run["worktree"] for run in runs}) == len({run["branch"] for run in runs}) == 10
    held, most = set(), 0
    for event in product.events("admission/this"):
        (held.add if event["type"].endswith("admitted") else held.discard)(event["data"]["run"])
        most = max(most, len(held))
    assert most == 3


def test_an_agent_that_will_not_start_says_why_and_frees_its_slot(own_product):
    product = own_product(max_concurrent_runs=1, agent_start_seconds=12)
    product.add_runner("deaf", "deaf")
    product.add_runner("absent", command=["no-such-agent"])
    deaf, absent, good = (product.launch(runner=name) for name in ("deaf", "absent", "puppet"))
    good.request("review")
    assert deaf.reaches("crashed")["problem"]["code"] == "agent_timeout"
    assert "I am not listening" in deaf["problem"]["message"]
    assert "no-such-agent is not installed" in absent.reaches("crashed")["problem"]["message"]


def test_a_signed_out_runner_pauses_its_runs_behind_one_request(own_product):
    product = own_product(max_concurrent_runs=1)
    signed_in = product.board / "signed-in"
    runner = product.add_runner("moody", f"signed-out-until={signed_in}")
    work = agent("work", "write('a')", settings={"runner": "slot"})
    runs = [launch(product, work, choices={"bindings": {"slot": runner}}) for _ in range(3)]
    eventually(lambda: statuses(runs) == ["needs_input", "waiting", "waiting"])
    [request] = product.get("/inbox")["items"]
    assert "signoff runner login moody" in request["reason"]["message"]
    product.launch().request("review").answer("approve")

    [asking] = [run for run in runs if run.id == request["run_id"]]
    asking.do("stop")
    runs.remove(asking)
    [request] = product.get("/inbox")["items"]
    signed_in.touch()
    product.post(f"/requests/{request['id']}/answer", option="retry")
    for run in runs:
        run.request("review")


def test_waiting_for_a_quota_clears_the_inbox_and_a_new_sign_in_ends_the_wait(product):
    signed_in = product.board / "patient"
    runner = product.add_runner("patient", f"signed-out-until={signed_in}")
    run = product.launch(runner=runner)
    run.request("escalation").answer("wait")
    assert (run["status"], run["requests"]) == ("waiting", [])
    product.cli("runner", "login", runner, "--", "touch", signed_in)
    run.request("review")


def test_a_spent_quota_lets_a_person_switch_runner(product):
    runner = product.add_runner("poor", env={"POOR": "1"})
    code = "if 'POOR' in os.environ: error = {'code': -32003, 'message': 'Quota'}\nelse: write('a')"
    run = product.launch(code, runner=runner)
    request = run.request("escalation")
    assert request["reason"]["code"] == "quota_spent"
    request.answer("switch:puppet")
    run.request("review")
    assert run["runner"] == "puppet"
