"""Scenes of dialogs and standalone agents."""

from commands.run import actions, dialog
from commands.task import built_in
from commands.task.launches import launch, relaunch
from schemas.api.dialog import NewAgent, NewDialog
from tests.rig.stage import Played
from tests.simulation.start import PREPARED


def play_a_dialog(stage):
    run = Played(stage, stage.do(built_in.start_dialog, stage.project, NewDialog(text="Look.")))
    run.end(PREPARED, "base").do(dialog.send, "And then?")
    run.end(output="I have looked.").end(output="That is all.").do(actions.stop)
    run = Played(stage, stage.do(relaunch, run.id)).end(PREPARED, "base").do(dialog.close)
    assert run.state.ended == "done"


def play_a_standalone_agent(stage):
    agent = stage.do(built_in.add_agent, stage.project, NewAgent(name="look", prompt="Look."))
    run = Played(stage, stage.do(launch, agent)).end(PREPARED, "base").end(output="All is well.")
    assert run.state.ended == "done"
