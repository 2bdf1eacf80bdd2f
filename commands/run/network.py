"""What an answer to a `network` request changes: the Run, its project or its runner."""

from collections.abc import Sequence

from commands.ledger.transaction import Transaction
from commands.run.recording import context_of, record
from domain import agent_requests
from domain.network import entries_of, require_room
from domain.policy.verdict import hosts_answered
from domain.project import PROJECT, DefaultsChanged
from domain.refusals import Invalid
from domain.request import Asker, Question, Remember, Request
from domain.run.events import HostDecided
from domain.run.evolve import RUN
from domain.run.policy.network import access_of
from domain.run.state import Run
from domain.runner import RUNNER, RunnerConfigured
from domain.values import shorten

REASON_LENGTH_MAX = 1000


def asker_in(tx: Transaction, run: Run) -> Asker:
    """What the Run's present job has in its sandbox."""
    match run.job and run.job.work:
        case "prepare" | "remake" | "set_up":
            return "set-up"
        case "command":
            return "check" if context_of(tx, run).is_checking(run) else "command"
    return "agent"


def option_meant(question: Question, option: str, remember: Remember | None) -> str:
    """Any answer holds for the Run. Remembering one for the project is an option of its own."""
    if remember == "project" and option == agent_requests.DENY.id:
        advice = "A project lists only the hosts that it allows. Deny this one for the Run alone."
        raise Invalid("invalid_rule", advice)
    if remember == "project" and option == agent_requests.ALLOW_HOST.id:
        if agent_requests.ALLOW_FOR_PROJECT not in question.options:
            advice = "The project lists this service, and each Run asks. Allow it for the Run."
            raise Invalid("invalid_rule", advice)
        return agent_requests.ALLOW_FOR_PROJECT.id
    return option


def answered(tx: Transaction, request: Request) -> None:
    """A person's answer holds for the rest of the Run. A rule is applied afresh in each job."""
    assert request.answer and request.chosen
    host, run = request.question.title, tx.get(RUN, request.run)
    if not request.answer.rule:
        reason = shorten(request.answer.text, REASON_LENGTH_MAX)
        record(tx, run.id, [HostDecided(host=host, allowed=request.chosen.allows, reason=reason)])
    if request.chosen == agent_requests.ALLOW_FOR_PROJECT:
        list_hosts(tx, request.project, [host])
    if request.chosen == agent_requests.ALLOW_FOR_RUNNER:
        config = tx.get(RUNNER, run.runner.name).config
        config = config.but(hosts=entries_of(config.hosts, (host,)))
        tx.append(RUNNER, config.name, [RunnerConfigured(config=config)])


def fetch_answered(tx: Transaction, request: Request) -> None:
    """In the contained mode, a person who answers a fetch tool decides its new hosts too.

    A denial of several hosts does not say which one was meant, so it decides none.
    """
    assert request.answer and request.chosen
    found, verdict = request.question.assessment, request.question.verdict
    if request.answer.rule or not (found and verdict):
        return
    access = access_of(tx.get(RUN, request.run), tx.get(PROJECT, request.project))
    hosts, allowed = hosts_answered(found, verdict, access), request.chosen.allows
    if allowed or len(hosts) == 1:
        record(tx, request.run, [HostDecided(host=host, allowed=allowed) for host in hosts])


def list_hosts(tx: Transaction, project: str, hosts: Sequence[str], *, tried: bool = False) -> None:
    """Adds hosts to the project's settings. `tried` says that a trial found them."""
    old = tx.get(PROJECT, project).defaults
    new = old.but(hosts_tried=old.hosts_tried or tried)
    if hosts and old.setup.network != "open":
        entries = require_room(entries_of(old.setup.network, tuple(hosts)))
        new = new.but(setup=old.setup.but(network=entries))
    if new != old:
        tx.append(PROJECT, project, [DefaultsChanged(defaults=new)])
