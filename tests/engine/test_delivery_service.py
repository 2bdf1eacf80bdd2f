"""The delivery service, with a clock and a host that the test plays."""

import pytest

from commands import delivery
from commands.run.requests import answering
from domain.request.state import REQUEST
from runtime.delivery import DeliveryService
from runtime.fleet.retry_schedule import FIRST_WAIT, WAIT_ONCE_TAKEN
from schemas.host.orders import Receipt
from schemas.host.reports import Settled
from tests.rig.flows import WORK

SILENCE, TAKEN = "no reply", Receipt(status="taken")


class Delivering:
    def __init__(self, stage):
        self.stage, self.run, self.seconds = stage, stage.launch(WORK), 0
        self.request = self.run.ask("make").id
        self.service = DeliveryService(lambda: self.seconds)

    def attempts_after(self, seconds, reply=SILENCE):
        """Lets time pass, and returns the numbers of the attempts that are then sent."""
        self.seconds, sent = self.seconds + seconds, []
        self.stage.do(self.service.hook(lambda *each: sent.append(each)))()
        for answer, dispatch in sent:
            self.stage.do(self.service.on_reply(answer, dispatch, reply))
            self.service.schedule.came_back(answer, reply)
        return [dispatch.attempt for _, dispatch in sent]


@pytest.fixture
def saved(stage):
    delivering = Delivering(stage)
    assert delivering.attempts_after(0) == []
    stage.do(answering.answer, delivering.request, "allow")
    return delivering


def test_an_answer_that_gets_no_reply_is_sent_again_after_ever_longer_waits(saved):
    waits = [0, FIRST_WAIT / 2, FIRST_WAIT / 2, FIRST_WAIT, FIRST_WAIT]
    assert [saved.attempts_after(each) for each in waits] == [[1], [], [2], [], [3]]
    assert saved.stage.get(REQUEST, saved.request).problem.code == "delivery_unavailable"


def test_a_receipt_does_not_end_the_delivery_but_an_acknowledgement_does(saved):
    assert saved.attempts_after(0, TAKEN) == [1]
    assert saved.attempts_after(WAIT_ONCE_TAKEN, TAKEN) == [2]
    saved.stage.report(Settled(job=saved.run.job, request=saved.request, state="delivered"))
    assert saved.attempts_after(WAIT_ONCE_TAKEN) == []


def test_retry_sends_it_at_once(saved):
    assert (saved.attempts_after(0, TAKEN), saved.attempts_after(0)) == ([1], [])
    saved.stage.do(delivery.retry, saved.request)
    assert saved.attempts_after(0) == [2]


def test_a_new_server_finds_the_answer_in_the_ledger(saved):
    assert saved.attempts_after(0, TAKEN) == [1]
    saved.service = DeliveryService(lambda: saved.seconds)
    assert saved.attempts_after(0) == [2]
