"""When a schedule launches its task, and when it waits or gives up."""

from datetime import timedelta

import pytest
from pydantic import ValidationError

from commands import people
from commands.run import actions
from commands.task import clarifications, edits, schedules
from domain.admission import ADMISSION
from domain.installation import THIS
from domain.refusals import Invalid
from domain.run.jobs import outcomes as o
from domain.task.state import TASK
from schemas.api.clarification import NewClarification
from schemas.api.schedule import NewSchedule
from schemas.api.task import TaskChanges
from tests.rig.stage import Played, PlayedRequest

HOURLY = NewSchedule(cron="0 * * * *")


def in_an_hour(stage):
    return NewSchedule(at=stage.now + timedelta(hours=1))


def later(stage, task, **duration):
    """Lets the time pass, and returns the task once the server has looked at its schedule."""
    stage.wait(**duration)
    stage.do(schedules.launch_if_due, task)
    return stage.get(TASK, task)


def test_an_intent_waits_for_a_live_run_and_a_clarification(stage):
    task = stage.task()
    asked = stage.do(clarifications.clarify, task, NewClarification(to="me", question="Now?"))
    stage.do(schedules.set_schedule, task, in_an_hour(stage))
    assert not later(stage, task, minutes=59).intent
    assert later(stage, task, minutes=1).intent and not stage.get(TASK, task).runs
    PlayedRequest(stage, asked).answer("answer", text="Yes")
    [first] = later(stage, task).runs

    stage.do(schedules.set_schedule, task, in_an_hour(stage))
    assert later(stage, task, hours=1).intent and len(stage.get(TASK, task).runs) == 1
    Played(stage, first).do(actions.stop).end(o.Stopped(), "base")
    assert len(later(stage, task).runs) == 2


def test_a_time_that_passed_long_ago_launches_once_and_by_the_tasks_priority(stage):
    holder, low, usual = (stage.launch(prepared=None) for _ in range(3))
    stage.do(edits.change_task, low.task, TaskChanges(priority="low"))
    task = stage.task(priority="urgent")
    stage.do(schedules.set_schedule, task, in_an_hour(stage))
    [run] = later(stage, task, days=3).runs
    assert stage.get(ADMISSION, THIS).queue_of("slots") == [run, usual.id, low.id]

    holder.do(actions.stop).end(o.Stopped(), "base")
    assert Played(stage, run).status == "running"
    assert (later(stage, task, days=3).schedule, len(stage.get(TASK, task).runs)) == (None, 1)


def test_a_schedule_ends_with_the_role_of_whoever_set_it(stage):
    task = stage.task()
    stage.do(schedules.set_schedule, task, HOURLY, actor=stage.person("ann"))
    stage.do(people.set_role, stage.project, "ann", "viewer")
    assert later(stage, task, hours=1).schedule is None and not stage.get(TASK, task).runs


def test_a_launch_that_is_refused_is_dropped_and_the_schedule_stays(stage):
    task = stage.task(mode="hands-off")
    stage.do(schedules.set_schedule, task, HOURLY)
    stage.change(mode_limit="work-along")
    assert not later(stage, task, hours=1).runs
    stage.change(mode_limit="hands-off")
    assert len(later(stage, task, hours=1).runs) == 1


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
def test_a_bad_schedule_is_refused_with_the_cause(stage, body, words):
    with pytest.raises((ValidationError, Invalid), match=words):
        stage.do(schedules.set_schedule, stage.task(), NewSchedule(**body))
