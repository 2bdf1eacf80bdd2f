"""Questions about a task that are put to one person, and assignments."""

import pytest

from commands import people
from commands import request as requests
from commands.task import clarifications, edits
from domain.refusals import Invalid
from domain.task.state import TASK
from schemas.api.clarification import NewClarification
from schemas.api.people import PersonChanges
from schemas.api.task import TaskChanges
from tests.rig.stage import PlayedRequest, refused


@pytest.fixture
def ann(stage):
    return stage.person("ann")


def ask(stage, task, person, question="Which?", **more):
    new = NewClarification(to=person.name, question=question, **more)
    return PlayedRequest(stage, stage.do(clarifications.clarify, task, new), person)


def test_a_correction_supersedes_and_keeps_the_old_answer_from_the_agent(stage, ann):
    old = ask(stage, task := stage.task(), ann, "Drop the table?", format="yes_no")
    old.answer("yes")
    middle = ask(stage, task, ann, "Drop the colum?", supersedes=old.id)
    new = ask(stage, task, ann, "Drop the column?", supersedes=middle.id, blocking=False)
    with refused("no_longer_pending", "owner corrected the question."):
        middle.answer("answer", text="No")
    with pytest.raises(Invalid):
        new.answer("answer", text=" ")
    new.answer("answer", text="Keep it")
    with refused("already_answered"):
        new.answer("answer", text="Or not")

    prompt = stage.start(task).prompt
    assert "Keep it" in prompt and "the table" not in prompt


@pytest.mark.parametrize("how", ["removed", "demoted", "disabled", "abandoned"])
def test_a_question_that_can_no_longer_be_answered_is_withdrawn_with_the_reason(stage, ann, how):
    request, lost = ask(stage, task := stage.task(), ann), "can no longer answer"
    *call, reason = {
        "removed": (people.set_role, stage.project, "ann", None, lost),
        "demoted": (people.set_role, stage.project, "ann", "viewer", lost),
        "disabled": (people.change_person, "ann", PersonChanges(disabled=True), lost),
        "abandoned": (edits.abandon, task, "", "The task was abandoned."),
    }[how]
    stage.do(*call)
    assert request.status == "withdrawn" and reason in request.state.problem.message
    stage.do(edits.reopen, task)
    assert stage.start(task).status == "running"


def test_only_somebody_who_may_answer_can_be_asked(stage, ann):
    task, unknown = stage.task(), ann.but(name="unknown")
    for person in (stage.person("viewer", "viewer"), stage.person("outsider", None), unknown):
        with refused("not_a_member"):
            ask(stage, task, person)
    assert ask(stage, task, ann).status == "open"


def test_only_a_clarification_is_cancelled_and_only_a_runs_open_request_is_assigned(stage, ann):
    permission, question = stage.launch().ask("make"), ask(stage, stage.task(), ann)
    with refused("not_cancellable"):
        stage.do(clarifications.cancel, permission.id, "")
    with refused("addressed"):
        stage.do(requests.assign, question.id, "me")
    permission.answer("allow")
    with refused("not_open"):
        stage.do(requests.assign, permission.id, "me")


def test_a_declined_assignment_leaves_the_task_with_nobody(stage, ann):
    stage.do(edits.change_task, task := stage.task(), TaskChanges(assignee="ann"))
    assert stage.get(TASK, task).assignee.name == "ann"
    [asked] = stage.get(TASK, task).open_requests
    PlayedRequest(stage, asked, ann).answer("decline")
    assert stage.get(TASK, task).assignee is None
