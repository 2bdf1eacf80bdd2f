"""What a route's rule alone does not decide."""

import pytest

from tests.rig import flows
from tests.rig.people import holding, teammate
from tests.rig.product import Request, Run, eventually, script
from tests.rig.repository import Repository


@pytest.fixture(scope="module")
def project(product):
    return product.project(test="true")


@pytest.fixture(scope="module")
def people(product, project):
    return [teammate(product, role, project) for role in ("member", "member", "admin")]


def code(response):
    return response.json().get("code")


def test_whoever_launched_or_took_over_cannot_approve_where_a_second_person_is_wanted(product):
    project = product.change(product.project(test="true"), second_person=True, allow_autopilot=True)
    launcher, worker = (teammate(product, "member", project) for _ in "ab")
    run = launcher.launch("write('a')", project, mode="autopilot")
    review = run.request("review")
    assert code(review.try_answer("approve")) == "second_person_needed"
    assert [each["id"] for each in worker.get("/inbox", mine=True)["items"]] == [review.id]
    Run(worker, run.id).take_over().commit({"b": "by hand"})
    assert Run(worker, run.id).do("return").is_success
    run.request("review")
    run.do("stop")
    again = launcher.post(f"/runs/{run.id}/relaunch")["id"]
    assert (
        code(Run(worker, again).request("review").try_answer("approve")) == "second_person_needed"
    )
    Run(product, again).approve()


def test_only_its_owner_returns_a_takeover_and_only_an_admin_releases_anothers(project, people):
    owner, other, admin = people
    run = owner.launch("write('a')", project)
    run.request("review")
    run.take_over().commit({"b": "by hand"})
    assert code(Run(other, run.id).do("return")) == "not_the_owner"
    assert code(Run(other, run.id).do("release")) == "role_needed"
    assert Run(admin, run.id).do("release").is_success
    run.request("review")


def test_a_projects_rule_is_for_its_admins_to_make(project, people):
    member, _, admin = people
    request = member.launch("ask('npm test')", project).request()
    assert code(request.try_answer("allow", remember="project")) == "role_needed"
    relay = holding(admin, admin.post("/tokens", name="chat", scopes=["answer"])["token"])
    assert (
        code(Request(relay, request.id).try_answer("allow", remember="project")) == "scope_needed"
    )
    assert request["state"] == "open"
    Request(admin, request.id).answer("allow", remember="project")
    assert len(admin.get(f"/projects/{project}")["rules"]) == 1


def test_a_changed_set_up_is_for_the_projects_admins_to_trust(product):
    repository = product.repository()
    project = product.project(repository)
    member, admin = (teammate(product, role, project) for role in ("member", "admin"))
    repository.commit({".signoff.yaml": "setup: 'true'\n"})
    request = member.launch(project=project).request("escalation")
    assert code(request.try_answer("trust")) == "role_needed"
    Request(admin, request.id).answer("trust")


def test_a_way_out_of_the_sandbox_is_for_the_installations_admins(project, people):
    refused = people[2].http.patch(f"/projects/{project}", json={"sockets": ["/nowhere/a.sock"]})
    assert code(refused) == "role_needed"


def test_a_laxer_mode_needs_the_scope_that_answers(product, project, people):
    writer = holding(product, people[0].post("/tokens", name="w", scopes=["write"])["token"])
    replies = [
        writer.http.post(f"/projects/{project}/tasks", json={"title": "T", "mode": mode})
        for mode in ("work-along", "hands-off")
    ]
    assert [code(each) for each in replies] == [None, "scope_needed"]
    task = (
        "/tasks/" + people[0].post(f"/projects/{project}/tasks", title="T", mode="autopilot")["id"]
    )
    replies = [
        writer.http.patch(task, json={"prompt": "Mine"}),
        writer.http.post(f"{task}/runs"),
        writer.http.post(f"{task}/schedule", json={"cron": "0 0 1 1 *"}),
    ]
    task = "/tasks/" + writer.post(f"/projects/{project}/tasks", title="T")["id"]
    asked = writer.post(f"{task}/clarifications", to="me", question="May I?")["id"]
    lifted = {"to": "me", "question": "?", "blocking": False, "supersedes": asked}
    replies += [writer.http.post(f"{task}/clarifications", json=lifted)]
    replies += [writer.http.post(f"{task}/abandon")]
    assert [code(each) for each in replies] == ["scope_needed"] * 5


def test_so_does_a_flow_with_a_laxer_mode_unless_it_is_the_projects_default(product):
    writer = holding(product, product.post("/tokens", name="writer")["token"])
    project = product.project()
    lax = flows.source(flows.agent("work", "write('a')", settings={"mode": "hands-off"}))
    product.post(f"/projects/{project}/flows", source=lax)
    task = "/tasks/" + writer.post(f"/projects/{project}/tasks", title="T", flow="own")["id"]
    replies = [
        writer.http.post(f"{task}/runs"),
        writer.http.post(f"{task}/schedule", json={"cron": "0 0 1 1 *"}),
        writer.http.patch(task, json={"prompt": "Mine"}),
    ]
    assert [code(each) for each in replies] == ["scope_needed"] * 3
    product.change(project, flow="own")
    assert writer.post(f"{task}/runs")


def test_a_token_that_cannot_answer_sends_no_commits_to_a_run_in_a_laxer_mode(product, tmp_path):
    writer = holding(product, product.post("/tokens", name="writer")["token"])
    project = product.project()
    for mode in ("hands-off", "work-along"):
        run = product.launch("write('a')", project, mode=mode)
        run.request("review")
        product.cli("checkout", run.id, clone := tmp_path / mode)
        Repository(clone).commit({"b": "by hand"}, "Add b")
        done = writer.try_cli("return", cwd=clone)
        assert (
            ("the scope `answer`" in done.stderr) == bool(done.returncode) == (mode == "hands-off")
        )


def test_whoever_edits_what_has_not_started_answers_for_it(product):
    project = product.change(product.project(), second_person=True)
    launcher, editor = (teammate(product, "member", project) for _ in "ab")
    blocker, task = (
        "/tasks/" + launcher.post(f"/projects/{project}/tasks", title="T")["id"] for _ in "ab"
    )
    launcher.post(f"{task}/relations", kind="depends_on", task_id=blocker[7:])
    launcher.post(f"{task}/schedule", cron="0 0 29 2 *")
    run = Run(editor, launcher.post(f"{task}/runs")["id"])
    edited = editor.http.patch(task, json={"prompt": script("write('edited')")}).json()
    assert (edited["schedule"]["by"], run["status"]) == (editor.name, "pending")
    launcher.post(f"{blocker}/abandon")
    review = run.request("review")
    assert (run.worktree / "edited").exists()
    assert code(review.try_answer("approve")) == "second_person_needed"
    assign = editor.http.post(f"/requests/{review.id}/assign", json={"assignee": "me"})
    editor.http.patch(task, json={"assignee": launcher.name})
    assert (code(assign), review["assignee"]) == ("second_person_needed", None)
    Run(product, run.id).approve().promote()
    assert launcher.get("/inbox")["items"] == []


def test_a_tick_is_each_persons_own_and_a_second_answer_is_told_of_the_first(project, people):
    first, second, _ = people
    review = (run := first.launch("write('a')", project)).request("review")
    [file] = first.get(f"/runs/{run.id}/diff")["files"]
    first.post(f"/runs/{run.id}/viewed", path="a", version=file["version"])
    ticks = [each.get(f"/runs/{run.id}/diff")["files"][0]["viewed"] for each in (first, second)]
    assert ticks == [True, False]
    review.answer("approve")
    theirs = Request(second, review.id)
    assert theirs.try_answer("approve").json()["warning"].startswith(f"{first.name} had already")
    assert code(theirs.try_answer("approve", text="But mind the index")) == "already_answered"


def test_a_live_stream_ends_with_the_role(product, project):
    viewer = teammate(product, "viewer", project)
    run = product.launch("ask('wait')", project)
    with viewer.http.stream("GET", f"{product.url}/runs/{run.id}/live") as stream:
        lines = stream.iter_lines()
        assert "data: changed" in lines
        product.http.delete(f"/projects/{project}/members/{viewer.name}")
        assert "not_found" not in "".join(lines)  # It returns, so the stream has ended.
    assert viewer.http.get(f"/runs/{run.id}").status_code == 404


def test_a_token_expires(product):
    brief = holding(product, product.post("/tokens", name="brief", days=1 / 86400)["token"])
    eventually(lambda: brief.http.get("/me").status_code == 401)
