"""Who gets a project's secrets, and what a new value changes."""

from commands import connection
from domain.action import Action
from domain.project import PROJECT
from domain.request.kinds.secret import PROVIDE, SKIP
from tests.rig.stage import Stage, refused


def ask_for(run, name):
    terms = {"action": Action(title=name), "options": (PROVIDE, SKIP), "assessment": None}
    return run.ask(name, kind="secret", **terms)


def test_a_secret_provided_once_serves_every_run_that_waits_for_it():
    stage = Stage(concurrent_runs=2)
    runs = [stage.launch(), stage.launch()]
    first, second = (ask_for(run, "STRIPE_KEY") for run in runs)
    with refused("invalid_secret"):
        first.answer("provide", text="postgres")

    first.answer("provide", text=(value := "user=bob\npass=Hunter2Zq9"))
    assert second.decision == ("provide", "stored secret STRIPE_KEY")
    assert [run.work.secrets for run in runs] == [{"STRIPE_KEY": value}] * 2
    assert not any(b"Hunter2" in each.stored for each in stage.played.events)


def test_a_new_value_changes_neither_who_gets_a_secret_nor_its_purpose(stage):
    stage.secret("NPM", "npm-1-a", purpose="To install", for_setup=True)
    stage.secret("NPM", "npm-2-ab")
    stage.do(connection.revoke, stage.project, "NPM")
    stage.secret("NPM", "npm-3-abc")
    kept = stage.get(PROJECT, stage.project).connections["NPM"]
    assert (kept.purpose, kept.for_setup, kept.for_agents) == ("To install", True, False)

    run = stage.launch(prepared=None)
    assert run.work.setup_secrets.values == {"NPM": "npm-3-abc"}
    with refused("secret_exists"):
        ask_for(run.prepare(), "NPM").answer("provide", text="npm-4-abcd")


def test_a_secret_that_was_never_stored_cannot_be_revoked(stage):
    with refused("secret_not_found"):
        stage.do(connection.revoke, stage.project, "NPM")
