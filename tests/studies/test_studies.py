import json

from tests.rig.people import holding, teammate
from tests.rig.product import Run

LOOKS_AROUND = """
seen = subprocess.getoutput('git log --all --reflog --format=%s%d; git status -sb; ls -A')
seen += subprocess.getoutput('git cat-file --batch-all-objects --batch | grep -a "Made "')
score, reasons = 5, json.dumps([prompt.split('</scr' + 'ipt>')[1], seen, open('answer.txt').read()])
"""


def states(candidate):
    return [each["state"] for each in candidate["readings"]]


def refusal(product, path, **body):
    return product.http.post(path, json=body).json()["code"]


def test_a_judge_sees_the_work_and_nothing_of_who_did_it(product, bench):
    bench.open(judges=["puppet"], criteria=bench.judging(LOOKS_AROUND))
    candidates = bench.reaches("ready")
    assert len({each["exhibit"]["origin"]["base"]["commit"] for each in candidates}) == 1
    for each, answer in zip(candidates, ("42\n", "<b>41</b>\n"), strict=True):
        prompt, seen, file = json.loads(each["readings"][0]["words"])
        assert file == answer and f"+{answer}" in prompt and "?? answer.txt" in seen
        assert "The task:\nAnswer\n\nSee the log\n" in prompt
        for giveaway in ("right", "wrong", "Made by", "own", "run-", each["run"][:8]):
            assert giveaway not in prompt + seen


def test_only_the_projects_tests_get_its_check_secrets(product, bench):
    product.post(
        f"/projects/{bench.project}/secrets", name="KEY", value="s3cr3t!!", for_checks=True
    )
    product.change(bench.project, setup={"test": 'test -n "$KEY"'})
    bench.open(tests=True, checks=['test -n "$KEY"', "grep -q 42 answer.txt"])
    right, wrong = bench.reaches("ready")
    assert states(right) == ["passed", "failed", "passed"]
    assert states(wrong) == ["passed", "failed", "failed"]
    assert product.get(bench.study)["probes"][0]["name"] == 'test -n "$KEY"'


def test_what_dies_or_gives_no_score_is_missing_and_can_be_retried(product, bench):
    mended = product.board / f"mended-{bench.right}"
    code = f"""
is_right, score, reasons = '42' in open('answer.txt').read(), 7, 'Fine'
if not os.path.exists({str(mended)!r}):
    score = 11 if is_right else os._exit(1)"""
    bench.open(checks=["kill -9 $$"], judges=["puppet"], criteria=bench.judging(code))
    right, wrong = bench.reaches("ready")
    assert states(right) == states(wrong) == ["missing", "missing"]
    assert right["readings"][0]["words"] == "It was killed."
    assert "at most 10" in right["readings"][1]["words"] and wrong["readings"][1]["words"]
    assert right["readings"][1]["score"] is wrong["exhibit"]["usage"]["cost_usd"] is None
    assert Run(product, wrong["readings"][1]["run"])["requests"] == []

    mended.touch()
    product.post(f"{bench.study}/verdict", outcome="inconclusive")
    assert "predates some results" in product.cli("task", "study", "retry", bench.key, 1)
    assert [each["readings"][1]["score"] for each in bench.reaches("decided")] == [7, 7]


def test_what_is_frozen_outlasts_its_run_and_no_candidate_promotes_itself(product, bench):
    product.change(bench.project, allow_autopilot=True, mode_limit="autopilot", mode="autopilot")
    bench.open(checks=["grep -q 42 answer.txt && kill -9 $$"])
    right, wrong = bench.reaches("ready")
    run = bench.run(right)
    assert (run["status"], run["mode"]) == ("needs_input", "hands-off")
    assert refusal(product, f"/runs/{run.id}/mode", mode="autopilot") == "mode_not_allowed"
    assert [each["name"] for each in right["exhibit"]["evidence"]] == ["built"]

    run.take_over()
    (run.worktree / "answer.txt").write_text("0\n")
    run.do("stop")
    assert run.reaches("stopped")["tree"] != right["exhibit"]["origin"]["snapshot"]["tree"]
    product.post(f"{bench.study}/retry")
    again, kept = bench.reaches("ready")
    assert again["exhibit"] == right["exhibit"] and kept == wrong
    assert states(again) == ["missing"] and again["readings"] != right["readings"]


def test_a_candidate_that_never_started_keeps_its_model_and_cannot_win(product, bench):
    blocker = product.post(f"/projects/{bench.project}/tasks", title="First")["id"]
    product.post(f"{bench.task}/relations", kind="depends_on", task_id=blocker)
    bench.open(runners=[f"{bench.right}:small", f"{bench.right}:large"], tests=True)
    verdict = f"{bench.study}/verdict"
    assert refusal(product, verdict, outcome="tie") == "study_not_frozen"
    assert product.http.patch(bench.task, json={"title": "X"}).json()["code"] == "task_has_live_run"

    shown = product.cli("task", "study", "freeze", bench.key, 1)
    assert "frozen before it had finished" in shown and "cost unknown, time unknown" in shown
    found = [(each["exhibit"]["model"], states(each)) for each in bench.reaches("ready")]
    assert found == [("small", ["missing"]), ("large", ["missing"])]
    assert refusal(product, verdict, outcome="winner", winner="A") == "invalid_winner"


def test_a_person_decides_on_existing_runs_and_the_export_has_each_verdict(product, bench):
    runs = [Run(product, product.post(f"{bench.task}/runs")["id"]) for _ in range(2)]
    reviews = [run.request("review") for run in runs]
    ambiguous = product.refused("promote", bench.key)
    assert all(run.id[:8] in ambiguous for run in runs)
    named = [word for run in runs for word in ("--run", run.id[:8])]
    product.cli("task", "study", "open", bench.key, *named, "--check", "sleep 600")
    bench.study = f"{bench.task}/studies/1"
    verdict = f"{bench.study}/verdict"
    assert refusal(product, verdict, outcome="tie") == "study_assessing"
    for each in bench.reaches("assessing"):
        Run(product, each["readings"][0]["run"]).do("stop")
    assert [states(each) for each in bench.reaches("ready")] == [["missing"]] * 2

    writer = holding(product, product.post("/tokens", name="bot", scopes=["write"])["token"])
    assert refusal(writer, verdict, outcome="tie") == "scope_needed"
    viewer = teammate(product, "viewer", bench.project)
    assert refusal(viewer, verdict, outcome="tie") == "role_needed"
    for _ in range(2):
        product.cli("task", "study", "verdict", bench.key, 1, "b")
    assert refusal(product, verdict, outcome="tie", reason="Alike") == "verdict_conflict"
    assert refusal(product, verdict, outcome="tie", supersedes=1) == "reason_missing"
    product.post(verdict, outcome="tie", supersedes=1, reason="Alike")
    recorded = [(v["words"], v["superseded"]) for v in product.get(bench.study)["verdicts"]]
    assert recorded == [("B wins", True), ("A tie", False)]
    assert [each["state"] for each in reviews] == ["open", "open"]
    assert "decided  A tie" in product.cli("task", "study", "list", bench.key)

    for path in (bench.task, f"/projects/{bench.project}"):
        file = product.folder / f"{bench.key}.jsonl"
        file.write_bytes(product.http.get(f"{path}/export").content)
        product.cli("audit", "report", file, "-o", table := file.with_suffix(".csv"))
        assert "corrected the verdict of study 1: A tie. Alike" in table.read_text()


def test_a_study_that_is_refused_launches_nothing(product, bench):
    path, two = f"{bench.task}/studies", [bench.right, bench.wrong]
    foreign = product.launch().id
    assert refusal(product, path, runners=two[:1]) == "candidate_count"
    assert refusal(product, path, runners=two * 2, flows=["own", "own"]) == "candidate_count"
    assert refusal(product, path, runners=two, runs=[foreign]) == "not_a_candidate"
    assert refusal(product, path, runners=two, flows=["own", "absent"]) == "flow_not_found"
    assert refusal(product, path, runners=two, judges=["absent"]) == "runner_not_found"
    assert product.http.post(path, json={"runners": two, "checks": ["true"] * 5}).status_code == 422
    assert refusal(product, f"{path}/1/freeze") == "study_not_found"
    assert product.get(bench.task)["runs"] == product.get(path)["items"] == []
