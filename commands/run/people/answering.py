"""A person answers a request."""

import json

from commands import connection, policy
from commands.access import caller
from commands.ledger.transaction import Transaction
from commands.project import trust_setup
from commands.run import network, pauses
from commands.run.people import permissions
from commands.run.recording import context_of, record
from domain import agent_requests
from domain.connection import Connection
from domain.form import Errors, Values, fit
from domain.project import PROJECT
from domain.refusals import Forbidden, Gone, Invalid
from domain.request import (
    ADVICE,
    REQUEST,
    Answer,
    Question,
    Remember,
    Request,
    RequestState,
    save_answer,
)
from domain.review import REVIEW
from domain.run.evolve import RUN
from domain.run.jobs.outcomes import SetupChanged
from domain.run.lifecycle.controls import barred_from
from domain.run.requests import answers, human_requests
from domain.run.state import Run


def answer(
    tx: Transaction,
    request_id: str,
    option: str,
    text: str = "",
    values: Values | None = None,
    *,
    confirmed: bool = False,
    remember: Remember | None = None,
) -> RequestState:
    """Once this commits, the answer is pending for the agent, whatever dies next."""
    request = tx.get(REQUEST, request_id)
    run = tx.get(RUN, request.run)
    is_ending = run.job and run.job.ending in ("stop", "interrupt")
    if request.state == "open" and is_ending and option != human_requests.STOP.id:
        raise Gone("no_longer_pending", ADVICE["no_longer_pending"])
    if request.question.kind == "network":
        option, remember = network.option_meant(request.question, option, remember), None
    secret, text = (text, "") if request.question.kind == "secret" else ("", text)
    if text or values:
        mask = connection.mask_of(tx, request.project)
        text, values = mask.text(text), mask.json(values)
    values, errors = _fit(request.question, option, text, values or {})
    stored = tx.keep_text(json.dumps(values, sort_keys=True)) if values else None
    given = Answer(
        option=option, text=text, values=stored, confirmed=confirmed, by=tx.actor, at=tx.now
    )
    if not (events := save_answer(request, given)):
        return request.state
    _require_authority(tx, request, run, option, remember)
    if errors:
        advice = " ".join(f"{path}: {fault}" for path, fault in list(errors.items())[:20])
        raise Invalid("invalid_values", advice, errors=errors)
    if request.job is None:
        tx.append(REQUEST, request_id, events)
        _go_on(tx, run, given, values)
    else:
        if request.question.secret and option == agent_requests.PROVIDE.id:
            _keep_secret(tx, request, request.question.secret, secret)
        permissions.answered(tx, request_id, events)
        _remember(tx, request_id, remember)
        reaches_out = request.question.assessment and request.question.assessment.outreach
        if request.question.secret or request.question.kind == "network" or reaches_out:
            policy.reconsider_project(tx, request.project)
    return tx.get(REQUEST, request_id).state


def warning(tx: Transaction, request_id: str) -> str | None:
    request = tx.get(REQUEST, request_id)
    kind = request.chosen and request.chosen.kind
    if request.was_told_always:
        return "The agent itself now allows such calls, and may not ask about them again."
    if (
        kind == "allow_always"
        and request.question.assessment
        and not policy.scopes_to_grant(tx, request)
    ):
        return "It is allowed this once. No grant covers such an action."
    count = len(tx.get(REVIEW, request.run).open_threads) if kind == "approve" else 0
    return f"Approved with {count} open thread{'s' * (count > 1)}." if count else None


def _require_authority(
    tx: Transaction, request: Request, run: Run, option: str, remember: Remember | None
) -> None:
    """Any member may answer, but some answers reach beyond the Run, or beyond the project."""
    question, halt = request.question, run.halt if request.job is None else None
    chosen = next(each for each in question.options if each.id == option)
    barred = barred_from(question, run, tx.get(PROJECT, request.project))
    if chosen.kind == "approve" and tx.actor.id in barred:
        advice = "You launched this Run or took it over, so somebody else must approve it."
        raise Forbidden("second_person_needed", advice)
    switches = halt and halt.reason == "runner_paused" and option.startswith(pauses.SWITCH)
    is_elevation = question.kind == "elevation" and chosen.allows
    if switches or is_elevation or chosen == agent_requests.ALLOW_FOR_RUNNER:
        caller(tx).require("admin", None, "admin")
    trusts = halt and halt.reason == "setup_changed" and option == "trust"
    if remember == "project" or trusts or chosen == agent_requests.ALLOW_FOR_PROJECT:
        caller(tx).require("admin", request.project, "admin")


def _fit(question: Question, option: str, text: str, values: Values) -> tuple[Values, Errors]:
    chosen = next((each for each in question.options if each.id == option), None)
    if not (question.fields and chosen) or chosen.kind in ("stop", "decline"):
        return {}, {}
    if question.kind == "question":
        values = agent_requests.values_of(question, chosen, text, values)
        if not values and not any(field.required for field in question.fields):
            return {}, {question.fields[0].name: "Give an answer, or decline."}
    if question.kind == "budget":  # A budget cannot be raised to no limit at all.
        return fit([field.but(required=True) for field in question.fields], values, closed=True)
    return fit(question.fields, values, closed=True)


def _keep_secret(tx: Transaction, request: Request, name: str, value: str) -> None:
    """It never replaces one that an admin keeps from agents."""
    if name in tx.get(PROJECT, request.project).connections:
        advice = f"The project already has a secret {name}. Let agents have it, or skip this."
        raise Invalid("secret_exists", advice)
    purpose = request.question.problem.message if request.question.problem else ""
    connection.store(
        tx, request.project, Connection(name=name, purpose=purpose, by=tx.actor), value
    )


def _remember(tx: Transaction, request_id: str, remember: Remember | None) -> None:
    """An agent's own "always" is taken as Signoff's grant, which can be seen and revoked."""
    request = tx.get(REQUEST, request_id)
    chosen = request.chosen
    assert chosen
    if remember == "project":
        policy.add_rules_from(tx, request_id, "allow" if chosen.allows else "deny")
    elif chosen.allows and (
        remember or (chosen.kind == "allow_always" and policy.scopes_to_grant(tx, request))
    ):
        policy.grant(tx, request_id)


def _go_on(tx: Transaction, run: Run, given: Answer, values: Values) -> None:
    assert run.halt
    record(tx, run.id, answers.answered(run, context_of(tx, run), given, values))
    if given.option == "trust" and isinstance(run.jobs.last_outcome, SetupChanged):
        trust_setup(tx, run.launch.project, run.jobs.last_outcome.setup)
    if run.halt.reason == "runner_paused":
        pauses.answered(tx, run.runner.name, given.option)
