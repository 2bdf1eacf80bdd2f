"""What a person's answer to a halted Run does."""

from domain.flow.graph import TAKEOVER
from domain.form import Values
from domain.request.kinds import AnsweredHalt, kind_of
from domain.request.values import Answer
from domain.run import events as e
from domain.run.context import Context
from domain.run.evolve import after
from domain.run.flow import routing
from domain.run.lifecycle import controls
from domain.run.state import Run
from domain.run.takeover import handover


def answered(run: Run, context: Context, answer: Answer, values: Values) -> list[e.RunEvent]:
    """Lifts the halt. Stop, takeover and routes are alike for all kinds; the kind does the rest."""
    assert run.halt
    lifted: list[e.RunEvent] = [e.HaltLifted()]
    return lifted + _effects(AnsweredHalt(after(run, lifted), context, run.halt, answer, values))


def _effects(at: AnsweredHalt) -> list[e.RunEvent]:
    run, context, halt, answer = at.run, at.context, at.halt, at.answer
    if any((each.id, each.kind) == (answer.option, "stop") for each in halt.question.options):
        return controls.stop(run)
    if answer.option == TAKEOVER:
        return handover.claim(run, context.flow, answer.by, halt)
    if (effects := kind_of(halt.question.kind).resume(at)) is not None:
        return effects
    if run.job:
        return [e.NoticeWavedOn(notice=halt.reason)]
    events: list[e.RunEvent] = [e.RemarksHeard(ids=halt.about)] if halt.about else []
    if routed := halt.routes.get(answer.option):
        events += [routed] if routed.why == "onward" else routing.go_back(run, context.flow, routed)
    return events
