"""The production handlers on an in-memory ledger, with a pretend host and clock.

A rule is tested here in milliseconds: give a history, do one thing, and look at what follows.
"""

import json
from datetime import UTC, datetime, timedelta

from commands import account
from commands.ledger.transaction import Limits
from commands.project import add_project, attach_flow
from commands.run.jobs import pending_orders, reports
from commands.run.people import answering
from commands.runner import add_runner
from commands.task.edits import create_task
from commands.task.launches import launch
from domain.fleet import FLEET, LOCAL
from domain.installation import INSTALLATION, THIS
from domain.project import Setup
from domain.run import phase
from domain.run.evolve import RUN
from domain.run.jobs import outcomes as o
from domain.runner import RunnerConfig
from domain.streams import STREAMS
from domain.values import SYSTEM, derived_id
from schemas.api.project import NewProject
from schemas.api.task import NewTask
from schemas.envelope import Head, fold
from schemas.flow.files import Files, Sent
from schemas.flow.loading import load
from schemas.flow.package import PackedFile
from schemas.host.queries import Repository
from schemas.host.reports import Batch, Ended
from tests.rig import flows
from tests.rig.memory_ledger import MemoryLedger
from tests.simulation.start import PREPARED, never_dropped, snapshot_of
from tests.upgrades.history import History

DAWN = datetime(2030, 1, 1, tzinfo=UTC)


class Stage:
    """An installation with an owner, a runner, a host and a project.

    It goes on from the history `before`, if there is one. Other keywords are its `Limits`.
    """

    def __init__(self, before=None, concurrent_runs=1, **limits):
        before, heads, self.now = before or History(), {}, DAWN
        for each in before.events:
            stream = STREAMS[each.source.partition("/")[0]]
            head = heads.get(each.source) or Head(stream.empty)
            heads[each.source], envelope, _ = fold(stream, head, each.stored)
            self.now = envelope.time
        self._ledger = MemoryLedger(Limits(concurrent_runs, **limits), heads, before.blobs)
        self._before, self.played = before, History()
        self.owner = self.do(account.ensure_owner, actor=SYSTEM)
        if "agent" not in self.get(INSTALLATION, THIS).runners:
            self.do(add_runner, RunnerConfig(name="agent", command=("agent",)), {})
        self.project = self.unique("project")
        found = Repository(location="/repository", default_branch="main", setup=Setup())
        new = NewProject(
            name=self.project, repository="/repository", runner="agent", mode="work-along"
        )
        self.do(add_project, self.project, new, found)
        self.report()

    @property
    def position(self):
        return len(self._before.events) + len(self.played.events)

    def unique(self, word):
        """A scene may be played again by a later release, in the same ledger."""
        return f"{word}-{len(self._before.events)}"

    def do(self, handler, *arguments, actor=None, **options):
        self.now += timedelta(seconds=1)
        tx = self._ledger.begin(derived_id(self.position), actor or self.owner, self.now)
        result = handler(tx, *arguments, **options)
        self._ledger.commit(tx)
        self.played.events += tx.appended
        self.played.blobs |= {n: b for n, b in tx.blobs.items() if n not in self._before.blobs}
        return result

    def append(self, stream, id, *events):
        """For events whose handler needs more than a transaction."""
        self.do(lambda tx: tx.append(stream, id, events))

    def get(self, stream, id):
        return self._ledger.get(stream, id)

    def report(self, *reported, first=None, **more):
        epoch = (self.get(FLEET, THIS).host(LOCAL).epochs or ["journal"])[-1]
        numbered = tuple(enumerate(reported, first or self.position))
        batch = Batch(epoch=epoch, process="host", reports=numbered, **more)
        self.do(reports.receive, batch, never_dropped, actor=SYSTEM)

    def task(self, **choices):
        return self.do(create_task, self.project, NewTask(title="A task", prompt="Fix.", **choices))

    def flow(self, *nodes):
        file = PackedFile(body=json.dumps(json.loads(flows.source(*nodes))).encode())
        self.do(attach_flow, self.project, load(Files(Sent({"f": file}), "f")))
        return "own"

    def launch(self, *nodes, prepared=PREPARED, **choices):
        run = Played(self, self.do(launch, self.task(flow=self.flow(*nodes), **choices)))
        return run.end(prepared, "base") if prepared else run


class Played:
    """A Run, with what its host and its people do."""

    def __init__(self, stage, id):
        self._stage, self.id = stage, id

    @property
    def state(self):
        return self._stage.get(RUN, self.id)

    @property
    def status(self):
        return phase.status(self.state)

    @property
    def problem(self):
        return phase.problem(self.state)

    @property
    def order(self):
        """What the host is being told to do for this Run: to perform a job, or to end it."""
        orders = self._stage.do(pending_orders.pending_orders)
        [own] = (each for each in orders if each.run == self.id)
        return self._stage.do(pending_orders.prepare, own, actor=SYSTEM).order.body

    @property
    def job(self):
        return self.order.job

    def do(self, handler, *arguments):
        self._stage.do(handler, self.id, *arguments)
        return self

    def end(self, outcome=None, tree=None, **more):
        """The host reports the end of the job. With no `tree`, it left the tree as it was."""
        snapshot = snapshot_of(tree or self.state.tree)
        outcome = outcome or o.Finished()
        self._stage.report(Ended(job=self.job, outcome=outcome, snapshot=snapshot, **more))
        return self

    def answer(self, option, *more):
        self._stage.do(answering.answer, self.state.halt.request, option, *more, confirmed=True)
        return self
