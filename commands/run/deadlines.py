"""What the passing of time does. It parks and resumes agents, and never allows or denies."""

from functools import partial

from commands.ledger.transaction import Transaction
from commands.run import pauses
from commands.run.reactions import try_command
from commands.run.recording import record
from commands.run.slots import active_runs, offer_free_slots
from domain.admission import ADMISSION, CappedPool
from domain.fleet import FLEET
from domain.installation import INSTALLATION, THIS
from domain.request.state import REQUEST
from domain.run.events import JobEndRequested
from domain.runner import RUNNER


def sweep(tx: Transaction) -> bool:
    """Acts on every deadline that has passed. Returns whether any Run holds a slot."""
    for name in tx.get(INSTALLATION, THIS).runners:
        if (retry_at := tx.get(RUNNER, name).retry_at) and retry_at <= tx.now:
            try_command(tx, partial(pauses.resume, name=name))
        try_command(tx, partial(pauses.ask_once_per_runner, name=name))
    offer_free_slots(tx)
    for pool in tx.limits.caps:
        _park_idle_agents(tx, pool)
    return bool(tx.get(ADMISSION, THIS).holders)


def _park_idle_agents(tx: Transaction, pool: CappedPool) -> None:
    """Parks agents that have waited too long for an answer, the longest-waiting first.

    An idle agent is parked only while another Run wants its slot.
    """
    claims, fleet = tx.get(ADMISSION, THIS).claims.values(), tx.get(FLEET, THIS)
    slots_wanted = sum(bool(c.pool == pool and fleet.place(c.needs, {})) for c in claims)
    waiting = []
    for run in (r for r in active_runs(tx) if r.launch.pool == pool and not r.jobs.host_lost):
        if run.job and run.job.ending:
            slots_wanted -= 1
        elif run.job:
            requests = (tx.get(REQUEST, id) for id in run.requests.open_permissions)
            # Work goes on while a `network` request is open, and parks itself when it ends.
            blocking = (each for each in requests if each.kind.blocks_job)
            asked = [request.at for request in blocking if request.job == run.job.number]
            waiting += [(min(asked), max(asked), run.id)] if asked else []
    for first, last, run_id in sorted(waiting):
        idle = slots_wanted > 0 and tx.now - last >= tx.limits.idle_wait
        if idle or tx.now - first >= tx.limits.permission_wait:
            try_command(tx, partial(record, run_id=run_id, events=[JobEndRequested(reason="park")]))
            slots_wanted -= 1
