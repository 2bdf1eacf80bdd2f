"""An agent's requests, from the moment it asks until no answer can matter any more."""

from commands.ledger.transaction import Transaction
from commands.run import network
from commands.run.recording import opening, record, record_permission, track
from commands.runner import current
from domain.policy.boundary import boundary_of
from domain.policy.verdict import (
    DELEGATION,
    OWN_TOOL,
    Verdict,
    judge,
    judge_for_answering,
    judge_repeat,
)
from domain.project import PROJECT
from domain.request import (
    REQUEST,
    ActionFinished,
    Answer,
    AnswerReused,
    AnswerSaved,
    AnswerSetAside,
    Option,
    Question,
    Request,
    RequestEvent,
    can_serve,
    end_request,
    expire_answer,
    save_answer,
)
from domain.run.events import AgentWoken, SecretGiven
from domain.run.evolve import RUN
from domain.run.policy.network import access_of, options_for, verdict_on
from domain.run.requests.autopilot import mode_of
from domain.run.state import Run
from domain.values import SYSTEM, Digest, Problem, shorten
from schemas.host.reports import Acted, Asked

KINDS = {"allow": ("allow_once", "answer"), "deny": ("reject_once", "reject_always"), "ask": ()}


def ask(tx: Transaction, run: Run, asked: Asked) -> None:
    """Opens the request. An unheard answer to the very same action is moved onto it, once."""
    if tx.find(REQUEST, asked.request):
        return
    action = tx.keep(asked.action.canonical)
    earlier = {
        id: old for id, old in _alike(tx, run, action).items() if old.job != asked.job.number
    }
    question = Question(
        kind=asked.kind,
        title=shorten(asked.action.command or asked.action.title or asked.action.kind, 300),
        options=_options(tx, run, asked),
        node=run.attempt.node if run.attempt else None,
        criticality="high" if asked.kind == "elevation" else "medium",
        problem=Problem(code=asked.kind, message=asked.reason) if asked.reason else None,
        fields=asked.fields,
        action=action,
        assessment=asked.assessment,
        secret=asked.action.title if asked.kind == "secret" else None,
        tree=asked.tree,
        may_have_run=any(old.may_have_run for old in earlier.values()),
        asker=network.asker_in(tx, run),
    )
    verdict = OWN_TOOL if asked.is_own else _verdict(tx, run, question)
    question = question.but(verdict=DELEGATION if asked.kind == "delegation" else verdict)
    events: list[RequestEvent] = [opening(tx, run, question, asked.job.number)]
    reusable = [(id, old.answer) for id, old in earlier.items() if can_serve(old, question)]
    for id, answer in reusable[:1] if not (verdict and verdict.effect == "deny") else ():
        assert answer
        record_permission(tx, id, [AnswerReused(request=asked.request)])
        events.append(AnswerSaved(answer=answer, reused_from=id))
    for id, old in earlier.items():
        if old.state == "open":  # Parked, and now asked afresh: one card is enough.
            record_permission(tx, id, end_request(old, "withdrawn"))
    tx.append(REQUEST, asked.request, events)
    decide(tx, asked.request)  # First, so that no Run is said to wait for what a rule answers.
    record_permission(tx, asked.request, [])


def decide(tx: Transaction, id: str) -> None:
    """Answers by rule, if one applies. An agent that offers no fitting option goes to a person."""
    request = tx.get(REQUEST, id)
    run = tx.get(RUN, request.run)
    if request.state != "open" or (run.job and run.job.ending in ("stop", "interrupt")):
        return
    verdict = _verdict(tx, run, request.question)
    kinds = KINDS[verdict.effect] if verdict else ()
    fitting = (each for kind in kinds for each in request.question.options if each.kind == kind)
    if verdict and (option := next(fitting, None)):
        given = Answer(
            option=option.id, text=verdict.reason, rule=verdict.rule, by=SYSTEM, at=tx.now
        )
        answered(tx, id, save_answer(request, given))


def reconsider(tx: Transaction, run_id: str) -> None:
    """After a change of mode or rules, a person need not answer what a rule now decides."""
    for id in tx.get(RUN, run_id).requests.open_permissions:
        decide(tx, id)
    tx.touch(run_id)


def _options(tx: Transaction, run: Run, asked: Asked) -> tuple[Option, ...]:
    if asked.kind != "network":
        return asked.options
    project = tx.get(PROJECT, run.launch.project)
    return options_for(asked.action.title, run, project, current(tx, run.runner))


def _verdict(tx: Transaction, run: Run, question: Question) -> Verdict | None:
    """No rule answers a question or grants privileges, and none repeats what may have run."""
    project = tx.get(PROJECT, run.launch.project)
    if question.kind == "network":
        return verdict_on(question, run, project, current(tx, run.runner))
    if (stored := project.connections.get(question.secret or "")) and stored.for_agents:
        return Verdict(effect="allow", rule=f"stored secret {stored.name}")
    if not question.assessment:
        return OWN_TOOL if question.verdict == OWN_TOOL else None
    if run.ask_agent.pending:
        return judge_for_answering(question.assessment, project.rules)
    mode, boundary = mode_of(run, project), boundary_of(access_of(run, project), run.runner)
    if question.may_have_run:
        return judge_repeat(question.assessment, mode, project.rules, boundary)
    return judge(question.assessment, mode, project.rules, run.policy.grants, boundary)


def answered(tx: Transaction, id: str, events: list[RequestEvent]) -> None:
    request = record_permission(tx, id, events)
    run = tx.get(RUN, request.run)
    assert request.chosen and request.question.action
    for other_id, other in _alike(tx, run, request.question.action).items():
        if other.chosen and not other.chosen.means(request.chosen):
            record_permission(tx, other_id, expire_answer(other))
    if request.question.kind == "network":
        network.answered(tx, request)
    elif request.question.assessment:
        network.fetch_answered(tx, request)
    if request.question.secret and request.chosen.kind == "answer":
        record(tx, run.id, [SecretGiven(name=request.question.secret)])
    is_late_grant = run.job and request.parked and _is_unused_grant(request)
    if run.jobs.parked or is_late_grant:
        record(tx, run.id, [AgentWoken()])


def acted(tx: Transaction, report: Acted) -> None:
    if (request := tx.find(REQUEST, report.request)) and not request.action_status:
        record_permission(tx, report.request, [ActionFinished(status=report.status)])


def job_ended(tx: Transaction, run: Run, job: int, tree: str | None) -> None:
    """The host settles each request before it reports the end, unless it has lost its journal."""
    for id in run.requests.permissions:
        request = tx.get(REQUEST, id)
        if request.job != job:
            continue
        if not request.parked:
            request = record_permission(tx, id, end_request(request, "outcome_unknown"))
        if request.in_inbox and tree:
            record_permission(tx, id, [AnswerSetAside(tree=tree)])


def has_more_to_hear(tx: Transaction, run: Run) -> bool:
    """An agent that was woken by one answer was promised the others too."""
    requests = (tx.get(REQUEST, id) for id in run.requests.permissions)
    parked = [r for r in requests if r.parked and r.question.kind != "permission"]
    has_news = bool(run.job and run.job.has_news)
    return any(
        r.state == "open" or r.can_be_carried or (has_news and _is_unused_grant(r)) for r in parked
    )


def _is_unused_grant(request: Request) -> bool:
    """The agent is told of it in a prompt, and is free not to use it."""
    return (
        request.question.kind == "elevation" and request.is_reusable and not request.can_be_carried
    )


def must_wait(tx: Transaction, run: Run, job: int) -> bool:
    """Whether a parked agent has nothing to hear until somebody answers."""
    requests = [tx.get(REQUEST, id) for id in run.requests.permissions]
    return bool(run.requests.open_permissions) and not any(
        r.is_reusable and r.job == job for r in requests
    )


def withdraw_open(tx: Transaction, run: Run) -> None:
    for id in run.requests.open_permissions:
        record_permission(tx, id, end_request(tx.get(REQUEST, id), "withdrawn"))


def forget_all(tx: Transaction, run: Run) -> None:
    """The attempt is over, and no answer outlives its attempt.

    A request for a host stays while a set-up or a command is parked for it, and so does its answer.
    """
    for id in tx.get(RUN, run.id).requests.permissions:
        request = tx.get(REQUEST, id)
        is_needed = request.is_reusable or (run.jobs.parked and request.state == "open")
        if request.question.kind == "network" and is_needed and not run.ended:
            continue
        tx.append(REQUEST, id, end_request(request, "withdrawn") or expire_answer(request))
        track(tx, id, "settled")


def _alike(tx: Transaction, run: Run, action: Digest) -> dict[str, Request]:
    return {
        id: tx.get(REQUEST, id)
        for id, each in run.requests.permissions.items()
        if each.action == action
    }
