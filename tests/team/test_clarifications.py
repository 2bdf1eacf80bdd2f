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


def test_a_task_shows_a_corrected_question_and_a_cancelled_one_says_why(product, task, member):
    old = ask(product, task, member, "Drop the table?", format="yes_no").answer("yes")
    new = ask(product, task, member, "Drop the column?", supersedes=old.id)
    first = product.get(task)["clarifications"][0]
    assert (first["answer"]["option"], first["superseded_by"]) == ("yes", new.id)
    product.post(f"/requests/{new.id}/cancel", reason="I know")
    assert new["state"] == "withdrawn" and "it: I know" in new["delivery"]["message"]
    assert product.get(task)["hold"] is None
