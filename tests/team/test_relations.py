import pytest

from tests.rig.people import teammate
from tests.rig.product import Run, script


@pytest.fixture(scope="module")
def project(product):
    return product.project()


def create(product, project, code="write('a')"):
    return product.post(f"/projects/{project}/tasks", title="A task", prompt=script(code))["id"]


def relate(product, source, kind, target):
    return product.http.post(f"/tasks/{source}/relations", json={"kind": kind, "task_id": target})


def launch(product, task):
    return Run(product, product.post(f"/tasks/{task}/runs")["id"])


@pytest.mark.drill
def test_a_blocked_run_starts_from_the_base_as_it_is_when_released(product):
    project = product.project()
    first = create(product, project, "write('first.txt', 'landed')")
    second = create(product, project, "write('second.txt', open('first.txt').read())")
    assert relate(product, first, "blocks", second).status_code == 201
    waiting, key = launch(product, second), product.get(f"/tasks/{first}")["key"]
    blocker = launch(product, first).approve()
    assert (waiting["status"], waiting["activity"]) == ("pending", f"Blocked by {key}")
    blocker.promote()
    waiting.request("review")
    assert waiting["base"] == blocker["promoted_commit"]


def test_only_a_member_of_its_project_can_make_a_task_wait(product, project):
    other, member = product.project(), teammate(product, "member", project)
    product.post(f"/projects/{other}/members", name=member.name, role="viewer")
    own, theirs = create(product, project), create(product, other)
    assert relate(member, own, "blocks", theirs).status_code == 403
    assert product.get(f"/tasks/{theirs}")["relations"] == []
    relation = relate(member, own, "depends_on", theirs).json()["id"]
    assert member.http.delete(f"/tasks/{own}/relations/{relation}").is_success
    assert product.get(f"/tasks/{theirs}")["relations"] == []


def test_a_blocker_in_a_project_that_one_may_not_see_shows_no_details(product, project):
    hidden_project, member = product.project(), teammate(product, "member", project)
    own, blocker, twin = (create(product, each) for each in (project, *[hidden_project] * 2))
    key = product.get(f"/tasks/{blocker}")["key"]
    for name in (blocker, key):
        assert relate(member, own, "requires", name).json()["code"] == "task_not_found"
    relate(product, own, "requires", key)
    relate(product, own, "duplicate_of", twin)
    run = launch(member, own)
    [relation] = member.get(f"/tasks/{own}")["relations"]
    assert (relation["blocking"], relation["task"]) == (True, None)
    pages = [f"/tasks/{own}", f"/projects/{project}", f"/runs/{run.id}", "/runs"]
    calls = [*pages, f"/tasks/{own}/comments", f"/runs/{run.id}/timeline"]
    seen = "".join(member.http.get(path).text for path in calls + [member.url + p for p in pages])
    assert "a task that you cannot see" in seen
    assert not [each for each in (key, blocker, twin, hidden_project) if each in seen]
