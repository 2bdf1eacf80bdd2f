"""Adding, changing and removing hosts, and what becomes of their jobs when they are gone."""

from datetime import timedelta
from functools import partial
from hmac import compare_digest

from commands.ledger.transaction import Transaction
from commands.run import dependencies
from commands.run.jobs.reports import cut_job
from commands.run.reactions import try_command
from commands.run.recording import record
from commands.run.slots import active_runs, give_up_place, offer_free_slots
from commands.runner import runner_named
from domain import fleet as events
from domain.admission import ADMISSION
from domain.fleet import FLEET, LOCAL, Host, gone
from domain.installation import THIS
from domain.refusals import Forbidden, NotFound, Refusal
from domain.run.events import HostLost, JobEnded
from domain.run.jobs.outcomes import Failed, Parked, Stopped
from domain.run.state import Run
from domain.values import digest
from schemas.api.fleet import HostChanges, NewHost

INVITATION = timedelta(hours=24)
HOSTS_MAX = 1000


def add(tx: Transaction, new: NewHost, token: str) -> None:
    """Invites a host.

    A name is never reused, since NATS still accepts a removed host's credentials.
    """
    fleet = tx.get(FLEET, THIS)
    if new.name == LOCAL or fleet.host(new.name).key or fleet.host(new.name).removed:
        raise Refusal("name_taken", f"A host has had the name {new.name}. Pick another.")
    if len(fleet.hosts) >= HOSTS_MAX:
        raise Refusal("too_many", f"An installation can have had {HOSTS_MAX} hosts.")
    hashed, expires = digest(token.encode()), tx.now + INVITATION
    tx.append(FLEET, THIS, [events.HostInvited(name=new.name, token_hash=hashed, expires=expires)])
    change(tx, new.name, new)


def enrol(tx: Transaction, token: str, key: str) -> str:
    """Returns the name of the host that has this token.

    The token is bound to the first key used.
    """
    hashed = digest(token.encode())
    for name, host in tx.get(FLEET, THIS).hosts.items():
        invited = None if host.removed else host.invitation
        if invited and compare_digest(invited.token_hash, hashed):
            if not host.key and tx.now < invited.expires:
                tx.append(FLEET, THIS, [events.HostEnrolled(name=name, key=key)])
            if tx.get(FLEET, THIS).hosts[name].key == key:
                return name
    advice = "That token is wrong, used or over a day old, or its host was removed."
    raise Forbidden("host_token_invalid", f"{advice} Get one with `signoff host add NAME`.")


def change(tx: Transaction, name: str, changes: HostChanges) -> None:
    old = host_named(tx, name).offer
    for runner in changes.runners or ():
        runner_named(tx, runner)
    offer = old.but(**changes.model_dump(include=set(HostChanges.model_fields), exclude_none=True))
    offer = offer.but(slots=offer.slots or None)
    tx.append(FLEET, THIS, [events.HostConfigured(name=name, offer=offer)] * (offer != old))
    offer_free_slots(tx)


def remove(tx: Transaction, name: str) -> None:
    """Removes a host.

    Its active Runs fail now, and the others when they next need their worktree.
    """
    host_named(tx, name)
    if name == LOCAL:
        raise Refusal("host_is_local", "That host belongs to `signoff up`. Drain it instead.")
    tx.append(FLEET, THIS, [events.HostRemoved(name=name)])
    for run in active_runs(tx, name):
        try_command(tx, partial(cut_job, run_id=run.id, outcome=Failed(problem=gone(name))))


def expected(tx: Transaction) -> set[str]:
    """Returns the hosts that should be reporting: those that have joined or that hold a job."""
    hosts = tx.get(FLEET, THIS).hosts.items()
    joined = {name for name, host in hosts if host.epochs and not host.removed}
    return joined | set(tx.get(ADMISSION, THIS).hosts.values())


def lose(tx: Transaction, name: str) -> None:
    """Records that a host has stopped answering.

    Only the host's journal can say what became of its jobs, so they stay pending, with two
    exceptions. A Run that has no worktree yet moves to another host, and a Run that a person is
    stopping ends without waiting for a remote machine. The host ends such a job when it returns.
    """
    if tx.get(FLEET, THIS).host(name).present:
        tx.append(FLEET, THIS, [events.PresenceChanged(name=name, present=False)])
    for run in active_runs(tx, name):
        try_command(tx, partial(_lose_job, run=run))


def _lose_job(tx: Transaction, run: Run) -> None:
    needs, load = dependencies.claim_of(tx, run).needs, tx.get(ADMISSION, THIS).load
    is_near = run.jobs.host == LOCAL and tx.get(FLEET, THIS).host(LOCAL).epochs
    if run.job and run.job.ending == "stop" and not is_near:
        cut_job(tx, run.id, Stopped())
    elif run.job and not needs.settled and tx.get(FLEET, THIS).place(needs, load):
        record(tx, run.id, [JobEnded(number=run.job.number, outcome=Parked())])
        give_up_place(tx, run.id)
    elif not run.jobs.host_lost:
        record(tx, run.id, [HostLost()])


def host_named(tx: Transaction, name: str) -> Host:
    if not (host := tx.get(FLEET, THIS).hosts.get(name)) or host.removed:
        raise NotFound("host_not_found", f"There is no host {name!r}. See `signoff host list`.")
    return host
