"""A `dialog` node. Between its turns the Run has no job, so it holds no slot and no process."""

from domain.flow.graph import Flow, Node
from domain.refusals import Refusal
from domain.run import events as e
from domain.run.context import Context
from domain.run.flow import actions
from domain.run.state import Run
from domain.values import Actor

WAITING_MAX = 20


def next_step(run: Run, context: Context, node: Node) -> list[e.RunEvent] | e.Work:
    dialog = run.dialog
    if dialog.turn:
        return "agent"
    if run.progress.feedback or dialog.node != node.id:
        return [e.TurnBegan()]
    if dialog.waiting:
        return [e.TurnBegan(message=dialog.waiting[0].number)]
    if dialog.closed:
        reply = context.blobs.text(dialog.reply)
        return actions.end_action(run, context, node, 0, actions.JobOutput(reply, reply))
    return [] if dialog.idle else [e.MessageAwaited()]


def why_no_message(run: Run, flow: Flow) -> str | None:
    """Why the Run takes no message now, or `None` if it does."""
    node = flow.nodes.get(run.progress.cursor)
    if run.ended or (run.job and run.job.ending == "stop"):
        return "The Run has ended. Start a new dialog with `signoff chat`."
    if not flow.has_a_dialog:
        return "This Run is no dialog. Interrupt its agent, or ask it at a review."
    is_past = run.attempt.step if run.attempt else run.progress.past_action
    if run.dialog.closed or run.takeover or is_past or not (node and node.type == "dialog"):
        return "The Run is not in its dialog now. Rework, at its review, returns there."
    return None


def send(run: Run, context: Context, text: str, by: Actor) -> e.MessageSaved:
    _require_open(run, context.flow)
    if len(run.dialog.waiting) >= WAITING_MAX:
        advice = f"{WAITING_MAX} messages are waiting already. Let the agent answer one first."
        raise Refusal("too_many_messages", advice)
    body = context.blobs.keep(text.encode())
    return e.MessageSaved(number=run.dialog.messages + 1, text=body, by=by)


def close(run: Run, flow: Flow) -> list[e.RunEvent]:
    if run.dialog.closed and not run.ended:
        return []
    _require_open(run, flow)
    return [e.DialogClosed()]


def heard(run: Run) -> list[e.RunEvent]:
    """Marks the turn's message as delivered, when the agent shows any sign of working on it."""
    message = run.dialog.current
    is_news = message and run.attempt and run.attempt.node == run.dialog.node
    if not (message and is_news and message.number > run.dialog.delivered):
        return []
    return [e.MessageDelivered(number=message.number)]


def turn_ended(run: Run, context: Context, reply: str) -> list[e.RunEvent]:
    return [*heard(run), e.TurnEnded(reply=context.blobs.keep_text(reply))]


def _require_open(run: Run, flow: Flow) -> None:
    if why := why_no_message(run, flow):
        raise Refusal("dialog_not_open", why)
