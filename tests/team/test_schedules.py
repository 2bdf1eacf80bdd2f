from datetime import UTC, datetime, timedelta

import pytest

from tests.rig.people import teammate
from tests.rig.product import Run, eventually, script


def soon():
    return (datetime.now(UTC) + timedelta(seconds=1.5)).isoformat()


def schedule_soon(person, task):
    """Asks again if the machine was so slow that the time had passed when the call arrived."""
    eventually(lambda: person.http.post(f"{task}/schedule", json={"at": soon()}).is_success)


def create(product, project):
    path = f"/projects/{project}/tasks"
    return "/tasks/" + product.post(path, title="Upkeep", prompt=script("ask('wait')"))["id"]


@pytest.mark.drill
def test_a_time_that_passes_while_the_server_is_dead_launches_once(own_product):
    product = own_product(max_concurrent_runs=1)
    project = product.project()
    holder, member = product.launch("ask('wait')", project), teammate(product, "member", project)
    low, later = (product.launch("ask('wait')", project) for _ in "ab")
    task = create(member, project)
    member.http.patch(task, json={"priority": "urgent"})
    at = soon()
    assert member.post(f"{task}/schedule", at=at)["lane"] == "queued"
    product.kill("server")
    eventually(lambda: datetime.now(UTC) > datetime.fromisoformat(at))
    product.up()
    [id] = eventually(lambda: product.get(task)["runs"])
    run = Run(product, id)
    assert (run["launched_by"], product.get(task)["schedule"]) == (
        f"{member.name} via “schedule”",
        None,
    )
    product.http.patch(f"/tasks/{low['task_id']}", json={"priority": "low"})
    assert [each["place_in_line"] for each in (run, later, low)] == [1, 2, 3]
    holder.do("stop")
    run.request()
    assert product.get(task)["runs"] == [id]


def test_a_schedule_launches_its_task_for_whoever_set_it(product):
    task = create(product, product.project())
    refused = product.http.post(f"{task}/schedule", json={"cron": "61 * * * *"})
    assert refused.status_code == 422 and "minute" in refused.json()["detail"]
    schedule_soon(product, task)
    [id] = product.wait(lambda: product.get(task)["runs"])
    assert Run(product, id)["launched_by"] == "owner via “schedule”"
