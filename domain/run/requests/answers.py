"""What a person's answer to a halted Run does."""

import json
from typing import cast

from domain.flow.graph import TAKEOVER, Node, Policy
from domain.form import Values
from domain.limits import Excess
from domain.refusals import Invalid
from domain.request import Answer
from domain.review import brief
from domain.run import events as e
from domain.run.ask_agent import questions
from domain.run.context import Context
from domain.run.evolve import after
from domain.run.family import consensus
from domain.run.flow import artifacts, gates, routing
from domain.run.lifecycle import controls
from domain.run.promotion import conflicts
from domain.run.requests import human_requests
from domain.run.state import Run
from domain.run.takeover import handover
from domain.run.workspace import setup

OF_A_PLAN = {"sort": "plan", "binding": "none"}
"""Approving a plan says nothing of the code."""


def answered(run: Run, context: Context, answer: Answer, values: Values) -> list[e.RunEvent]:
    halt = run.halt
    assert halt
    lifted: list[e.RunEvent] = [e.HaltLifted()]
    return lifted + _effects(after(run, lifted), context, halt, answer, values)


def _effects(
    run: Run, context: Context, halt: e.RunHalted, answer: Answer, values: Values
) -> list[e.RunEvent]:
    if human_requests.STOP in halt.question.options and answer.option == human_requests.STOP.id:
        return controls.stop(run)
    if answer.option == TAKEOVER:
        return handover.claim(run, context.flow, answer.by, halt)
    match halt.reason:
        case "node":
            node, _ = context.step(run)
            return (_submitted if node.type == "form" else _reviewed)(
                run, context, node, answer, values
            )
        case "gate":
            passed = answer.option == human_requests.APPROVE.id
            words = answer.text if passed else _briefing(run, context, answer.text)
            return gates.decided(run, context, passed, words, by=answer.by)
        case "consensus":
            return consensus.decided(run, context, answer)
        case "final_review":
            return _finally_reviewed(run, context, answer)
        case "conflict":
            return [
                *routing.go_back(run, context.flow, halt.routes["resolve"]),
                e.MergeOrdered(leave_conflicts=True),
            ]
        case "unresolved" if answer.option == conflicts.CONFIRM:
            assert run.snapshot
            return [e.ConflictDismissed(markers=run.snapshot.markers)]
        case "setup_secrets":
            return [setup.secrets_decided(run, answer.option)]
        case "blocked" if answer.option == "merge":
            return [e.MergeOrdered(leave_conflicts=False)]
        case "remote" if answer.option == "reopen":
            return [e.PromotionRequested(by=answer.by, method="pull_request")]
        case "interrupted" if answer.option != "resume":
            return _restart(run, context, answer, values)
        case "over_budget":
            return _raise(halt, values)
        case "over_limit" if halt.excess:
            return [_raise_limit(halt.excess, values)]
    if answer.option == "interrupt":
        return controls.interrupt(run, context)
    if run.job:
        return [e.NoticeWavedOn(notice=halt.reason)]
    events: list[e.RunEvent] = [e.RemarksHeard(ids=halt.about)] if halt.about else []
    if routed := halt.routes.get(answer.option):
        events += [routed] if routed.why == "onward" else routing.go_back(run, context.flow, routed)
    return events


def _briefing(run: Run, context: Context, summary: str) -> str:
    """All that a reviewer has said, for the agent that gets the work back."""
    sections = {
        "Open review threads": brief(context.review, run.tree),
        "Questions during the review": questions.history(run, context),
    }
    told = (f"{title}:\n\n{body}" for title, body in sections.items() if body)
    return "\n\n".join(filter(None, (summary, *told)))


def _finally_reviewed(run: Run, context: Context, answer: Answer) -> list[e.RunEvent]:
    decision = _approval(run, context, human_requests.FINAL_REVIEW, run.requests.halts, answer)
    if answer.option == human_requests.APPROVE.id:
        return [decision]
    feedback = context.blobs.keep_text(_briefing(run, context, answer.text))
    routed = routing.to_the_agent(run, context.flow, human_requests.FINAL_REVIEW, feedback)
    assert routed
    return [decision.but(passed=False), *routing.go_back(run, context.flow, routed)]


def _submitted(
    run: Run, context: Context, node: Node, answer: Answer, values: Values
) -> list[e.RunEvent]:
    stored = context.blobs.keep_text(json.dumps(values, indent=2, ensure_ascii=False))
    step = e.NodeActed(node=node.id, outcome="success", output=stored, values=stored)
    return [*artifacts.collect(run, context, node, stored, {}, answer.by), step]


def _reviewed(
    run: Run, context: Context, node: Node, answer: Answer, values: Values
) -> list[e.RunEvent]:
    assert run.attempt
    questions = human_requests.plan_questions(run, context, node)
    replies = "\n".join(f"{q.label} {values[q.name]}" for q in questions if values.get(q.name))
    summary = "\n".join(filter(None, (answer.text, replies)))
    approves = node.approves(answer.option)
    comment = context.blobs.keep_text(summary if approves else _briefing(run, context, summary))
    events = artifacts.collect(run, context, node, comment, {}, answer.by)
    events += [e.VariableSet(name=name, text=comment) for name in node.comment_variables]
    if node.plan and node.plan.answers_variable:
        events.append(
            e.VariableSet(name=node.plan.answers_variable, text=context.blobs.keep_text(replies))
        )
    approval = _approval(run, context, node.id, run.attempt.number, answer)
    said = {"decision": answer.option, "comments": answer.text}
    events += [
        approval.but(passed=approves, **({} if node.reviews_code else OF_A_PLAN)),
        e.NodeActed(
            node=node.id,
            outcome=answer.option,
            output=comment,
            values=context.blobs.keep_text(json.dumps(said)),
        ),
        e.AttemptFinished(node=node.id, outcome=answer.option),
    ]
    run = after(run, events)
    if not node.is_rework(answer.option):
        return events + routing.route(run, context.flow, node, answer.option, comment)
    target = str(values.get("target") or node.transitions[answer.option])
    policy = cast(Policy | None, values.get("workspace"))
    return events + routing.rework(run, context.flow, node, target, comment, policy)


def _approval(
    run: Run, context: Context, node: str, attempt: int, answer: Answer
) -> e.EvidenceRecorded:
    """No tree is recorded while a review is open, so the Run's is the one that was shown."""
    return e.EvidenceRecorded(
        node=node,
        attempt=attempt,
        type="approval",
        tree=run.tree,
        source="rule" if answer.rule else "person",
        by=answer.by,
        outcome=answer.option,
        body=context.blobs.keep_text(answer.text),
        binding="merge",
    )


def _restart(run: Run, context: Context, answer: Answer, values: Values) -> list[e.RunEvent]:
    """It spends none of the Flow's own loops."""
    node, _ = context.step(run)
    target = str(values["target"]) if answer.option == "restart_from" else node.id
    policy = cast(Policy, values["workspace"])
    if policy != "keep" and not answer.confirmed:
        advice = f"{policy} discards work in the worktree. Confirm it to go on."
        raise Invalid("confirmation_needed", advice)
    routed = e.Routed(
        source=node.id,
        target=target,
        why="restart",
        policy=policy,
        forgets=context.flow.nodes[target].conversation,
        feedback=context.blobs.keep_text(answer.text),
    )
    finished = e.AttemptFinished(node=node.id, outcome="interrupted")
    return [finished, *routing.go_back(run, context.flow, routed)]


def _raise(halt: e.RunHalted, values: Values) -> list[e.RunEvent]:
    assert halt.spending
    limit = cast(float, values["limit"])
    if not (halt.spending.spent or 0) < limit < 1e15:
        message = "The new limit must be more than what has been used."
        raise Invalid("invalid_values", message, errors={"limit": message})
    return [e.BudgetRaised(spending=halt.spending.but(limit=limit))]


def _raise_limit(excess: Excess, values: Values) -> e.LimitRaised:
    limit = cast(float, values["limit"])
    if not excess.limit < limit <= excess.ceiling or limit % 1:
        message = f"Give a whole number above {excess.limit:,}, and at most {excess.ceiling:,}."
        raise Invalid("invalid_values", message, errors={"limit": message})
    return e.LimitRaised(resource=excess.resource, limit=int(limit))
