from datetime import UTC, datetime, timedelta

import pytest

from tests.rig.people import teammate
from tests.rig.product import Run, eventually, script


def soon():
    return (datetime.now(UTC) + timedelta(seconds=1.5)).isoformat()


def create(product, project):
    path = f"/projects/{project}/tasks"
    return "/tasks/" + product.post(path, title="Upkeep", prompt=script("ask('wait')"))["id"]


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


def test_an_intent_waits_for_a_live_run_and_a_clarification(product):
    task = create(product, product.project())
    asked = product.post(f"{task}/clarifications", to="me", question="Now?", blocking=True)["id"]
    product.post(f"{task}/schedule", at=soon())
    eventually(lambda: product.get(task)["schedule"]["intent"])
    assert product.get(task)["runs"] == []
    product.post(f"/requests/{asked}/answer", option="answer", text="Yes")
    [first] = eventually(lambda: product.get(task)["runs"])
    product.post(f"{task}/schedule", at=soon())
    eventually(lambda: product.get(task)["schedule"]["intent"])
    Run(product, first).do("stop")
    eventually(lambda: len(product.get(task)["runs"]) == 2)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "either"),
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "61 * * * *"}, "minute"),
        ({"cron": "0 0 30 2 *"}, "day-of-month"),
        ({"cron": "0 0 * * *", "zone": "../../etc/passwd"}, "time zone"),
        ({"at": "2020-01-01T00:00"}, "has passed"),
    ],
)
def test_a_bad_schedule_is_refused_with_the_cause(product, body, words):
    refused = product.http.post(f"{create(product, product.project())}/schedule", json=body)
    assert refused.status_code == 422 and words in refused.json()["detail"]
