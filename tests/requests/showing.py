"""A request on the stage, as the API shows it to a caller."""

from commands.access import caller
from domain.project import PROJECT
from domain.run.evolve import RUN
from domain.run.lifecycle.controls import barred_from
from projections.inbox import view_of


def shown(stage, request, to=None):
    view, state = view_of(request.id, request.state), request.state
    if state.run:
        run, project = stage.get(RUN, state.run), stage.get(PROJECT, state.project)
        view.barred = barred_from(state.question, run, project)
    return view.for_caller(stage.do(caller, actor=to))
