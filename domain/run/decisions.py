"""What people can do to a Run."""

from domain.flow.graph import Flow
from domain.refusals import Refusal
from domain.request import Answer
from domain.run import events as e
from domain.run import evidence, gates, routing
from domain.run.state import HOST_LOST, Run
from domain.values import Actor, Digest


def pass_gate(run: Run, flow: Flow, answer: Answer, comment: Digest | None) -> list[e.RunEvent]:
    assert run.gate
    closed: list[e.RunEvent] = [e.GateClosed()]
    if any(each.id == answer.option and each.kind == "stop" for each in run.gate.question.options):
        return closed + stop(run)
    if run.gate.reason == "review":
        return closed + _reviewed(run, flow, answer, comment)
    if routed := run.gate.routes.get(answer.option):
        return closed + routing.follow(run, flow, routed)
    return closed


def stop(run: Run) -> list[e.RunEvent]:
    """A Run says that it has stopped only once its process has ended."""
    if run.ended == "stopped" or (run.job and run.job.ending == "stop"):
        return []
    if run.ended:
        raise Refusal("run_ended", f"The Run is already {run.ended}.")
    if run.job and run.job.work == "land":
        raise Refusal("promotion_under_way", "The Run is being promoted. Wait for the result.")
    return [e.JobEndRequested(reason="stop") if run.job else e.RunStopped()]


def recovery(run: Run) -> str:
    """The request whose `recover` option restores a crashed Run."""
    if run.host_lost:
        raise Refusal(HOST_LOST.code, HOST_LOST.message)
    if not (run.gate and run.gate.reason == "crashed"):
        raise Refusal(
            "not_crashed", f"Only a crashed Run can be recovered. This one is {run.status}."
        )
    if run.gate.question.options[0].id != "recover":
        raise Refusal(
            "rerun_needs_consent",
            "A command that is not retry_safe was cut off. Answer its request to run it again.",
            request_id=run.gate.request,
        )
    return run.gate.request


def promote(run: Run, by: Actor) -> list[e.RunEvent]:
    if run.promoter or run.promoted:
        return []
    if blockers := evidence.blockers(run):
        advice = " ".join(each.message for each in blockers)
        raise Refusal(blockers[0].code, advice, blockers=[dict(each) for each in blockers])
    return [e.PromotionRequested(by=by)]


def _reviewed(run: Run, flow: Flow, answer: Answer, comment: Digest | None) -> list[e.RunEvent]:
    assert run.gate and run.gate.question.tree
    node = flow.nodes[run.attempt.node] if run.attempt else None
    recorded = e.EvidenceRecorded(
        node=node.id if node else gates.FINAL_REVIEW,
        attempt=run.attempt.number if run.attempt else run.gates,
        type="approval",
        tree=run.gate.question.tree,
        outcome=answer.option,
        passed=node is None or node.approves(answer.option),
        by=answer.by,
    )
    if node is None:
        return [recorded]
    events: list[e.RunEvent] = [
        e.AttemptFinished(node=node.id, outcome=answer.option, output=comment),
        recorded,
    ]
    return events + routing.route(run.after(events), flow, node, answer.option, comment)
