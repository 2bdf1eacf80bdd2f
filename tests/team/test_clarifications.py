import pytest

from tests.rig.people import holding, teammate
from tests.rig.product import Request, Run, script


@pytest.fixture(scope="module")
def project(product):
    return product.project()


@pytest.fixture(scope="module")
def member(product, project):
    return teammate(product, "member", project)


@pytest.fixture
def task(product, project):
    path = f"/projects/{project}/tasks"
    return "/tasks/" + product.post(path, title="A task", prompt=script("write('a')"))["id"]


def ask(product, task, person, question="Which?", **more):
    asked = product.post(f"{task}/clarifications", to=person.name, question=question, **more)
    return Request(person, asked["id"])


def test_a_blocking_one_holds_the_launch_until_its_own_person_answers(product, task, member):
    request = ask(product, task, member, "Which format?", choices=["CSV", "JSON"])
    assert (product.get(task)["hold"], product.get(task)["lane"]) == (
        "clarification_pending",
        "backlog",
    )
    assert product.http.post(f"{task}/runs").json()["code"] == "clarification_pending"
    assert Request(product, request.id).try_answer("CSV").json()["code"] == "not_addressed"
    assert request.try_answer("XML").json()["code"] == "option_not_offered"
    request.answer("JSON", text="With a header")
    assert (product.get(task)["hold"], product.get(task)["runs"]) == (None, [])
    run = Run(product, product.post(f"{task}/runs")["id"])
    run.request("review")
    assert (
        f"Which format?\n{member.name} answered: JSON\nWith a header" in run.transcript("prompt")[0]
    )


def test_a_correction_supersedes_and_keeps_the_old_answer_from_the_agent(product, task, member):
    old = ask(product, task, member, "Drop the table?", format="yes_no").answer("yes")
    middle = ask(product, task, member, "Drop the colum?", supersedes=old.id)
    new = ask(product, task, member, "Drop the column?", supersedes=middle.id, blocking=False)
    late = middle.try_answer("answer", text="No")
    assert (late.status_code, late.json()["detail"]) == (410, "owner corrected the question.")
    assert new.try_answer("answer", text=" ").status_code == 422
    new.answer("answer", text="Keep it")
    assert new.try_answer("answer", text="Or not").json()["code"] == "already_answered"
    first = product.get(task)["clarifications"][0]
    assert (first["answer"]["option"], first["superseded_by"]) == ("yes", middle.id)
    run = Run(product, product.post(f"{task}/runs")["id"])
    [prompt] = run.request("review") and run.transcript("prompt")
    assert "Keep it" in prompt and "the table" not in prompt


@pytest.mark.parametrize("how", ["removed", "demoted", "disabled", "abandoned", "cancelled"])
def test_it_is_cancelled_with_the_reason(product, project, task, how):
    person = teammate(product, "member", project)
    request = Request(product, ask(product, task, person).id)
    members, lost = f"/projects/{project}/members", "can no longer answer"
    method, path, body, reason = {
        "removed": ("DELETE", f"{members}/{person.name}", None, lost),
        "demoted": ("POST", members, {"name": person.name, "role": "viewer"}, lost),
        "disabled": ("PATCH", f"/people/{person.name}", {"disabled": True}, lost),
        "abandoned": ("POST", f"{task}/abandon", None, "The task was abandoned."),
        "cancelled": ("POST", f"/requests/{request.id}/cancel", {"reason": "I know"}, "it: I know"),
    }[how]
    assert product.http.request(method, path, json=body).is_success
    assert request["state"] == "withdrawn" and reason in request["delivery"]["message"]
    assert product.get(task)["hold"] is None


def test_only_somebody_who_may_answer_can_be_asked(product, project, task):
    for name in (teammate(product, "viewer", project).name, teammate(product).name, "unknown"):
        refused = product.http.post(f"{task}/clarifications", json={"to": name, "question": "?"})
        assert refused.json()["code"] == "not_a_member"


def test_an_assistant_relays_an_answer_only_with_that_scope_and_the_record_shows_both(
    product, task, member
):
    id = ask(product, task, member, format="yes_no").id
    reader, relay = (
        Request(holding(product, member.post("/tokens", name="chat", scopes=scopes)["token"]), id)
        for scopes in (["read", "write"], ["read", "answer"])
    )
    assert reader.try_answer("yes").json()["code"] == "scope_needed"
    answer = relay.answer("no")["answer"]
    assert (answer["by"], answer["via"]) == (member.name, "chat")
    saved = product.events(f"request/{id}")[1]
    assert (saved["actorname"], saved["actortoken"]) == (member.name, "chat")


def test_a_declined_assignment_leaves_the_task_with_nobody(product, task, member):
    assert (
        product.http.patch(task, json={"assignee": member.name}).json()["assignee"] == member.name
    )
    [asked] = [r for r in member.get("/inbox", mine=True)["items"] if r["kind"] == "assignment"]
    Request(member, asked["id"]).answer("decline")
    assert product.get(task)["assignee"] is None
