"""Scenes of a Run's network."""

from commands.run import actions
from commands.run.requests import answering
from domain.action import Action
from domain.network import Traffic
from domain.request.kinds.network import ALLOW
from domain.request.values import DENY
from domain.run.jobs import outcomes as o
from schemas.host import reports as r
from tests.rig.flows import WORK


def ask_for_host(stage, run, host):
    request = r.Asked(
        job=run.job,
        request=f"request-{stage.position}",
        kind="network",
        action=Action(kind="network", title=host),
        options=(ALLOW, DENY),
        tree=None,
    )
    stage.report(request)
    return request.request


def play_hosts(stage):
    run = stage.launch(WORK)
    request = ask_for_host(stage, run, "docs.example.com")
    stage.do(answering.answer, request, "project")
    reached = Traffic(host="docs.example.com", decision="allowed", connections=1, bytes_sent=80)
    stage.report(
        r.Settled(job=run.job, request=request, state="delivered"),
        r.Connected(job=run.job, traffic=(reached,)),
    )
    run.do(actions.stop).end(o.Stopped())
