"""A study, from its launch to its verdict."""

from commands.run import actions
from commands.study import assessments, creation, verdict
from domain.study.state import STUDY, study_id
from schemas.api.study import NewStudy, NewVerdict
from tests.rig.flows import WORK
from tests.rig.stage import Played
from tests.simulation.start import PREPARED


def play_study(stage):
    run = stage.launch(WORK).end(tree="first").do(actions.stop)
    task = run.state.launch.task
    new = NewStudy(runs=[run.id], runners=["agent:large"], checks=["true"], judges=["agent"])
    id = study_id(task, stage.do(creation.open_study, task, new))
    [other] = set(stage.get(STUDY, id).opened.candidates.values()) - {run.id}
    Played(stage, other).end(PREPARED, "base").end(tree="second").do(actions.stop)
    stage.do(assessments.freeze_if_ready, id)
    assessors = [Played(stage, each) for each in stage.get(STUDY, id).assessors]
    for each in sorted(assessors, key=lambda each: bool(each.state.job)):
        each.do(actions.stop)
    for each in assessors:
        if each.state.job:
            each.end(PREPARED, "base")
    stage.do(verdict.record_verdict, id, NewVerdict(outcome="winner", winner="A"))
