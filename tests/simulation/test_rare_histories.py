"""Histories that the long search found, spelled out, since the quick one seldom meets them."""

from commands.run import actions
from commands.run.jobs import pending_orders, reports
from commands.run.reactions import react
from commands.run.requests import answering
from domain.action import Action
from domain.request.state import REQUEST
from domain.request.values import Option
from domain.run.jobs.outcomes import crashed
from domain.values import SYSTEM
from schemas.host.reports import Asked, Batch, Ended, Settled
from tests.simulation.start import EPOCH, TREES, launched, never_dropped, snapshot_of
from tests.simulation.world import DAWN


def test_an_unheard_allow_does_not_outlive_a_later_denial_that_has_the_same_option_id():
    ledger, [run] = launched(1, 1)
    tx = ledger.begin("history", SYSTEM, DAWN)

    def report(report):
        reports.receive(tx, Batch(epoch=EPOCH, process="p", reports=((0, report),)), never_dropped)
        react(tx)

    def ask(request, kind):
        job = pending_orders.prepare(tx, pending_orders.pending_orders(tx)[0]).order.body.job
        options = (Option(id="1", kind=kind, label=kind),)
        report(Asked(job=job, request=request, action=Action(), options=options, tree=TREES[0]))
        return job

    for request, kind in [("allowed", "allow_once"), ("denied", "reject_once")]:
        job = ask(request, kind)
        answering.answer(tx, request, "1")
        report(Settled(job=job, request=request, state="undelivered"))
        report(Ended(job=job, outcome=crashed("agent_died", ""), snapshot=snapshot_of(TREES[0])))
        actions.recover(tx, run)
        react(tx)
    ask("again", "allow_once")
    assert tx.get(REQUEST, "again").state == "open"
