"""Stands in for runtime/fleet/link.py and runtime/engine.py: one move for each of their awaits."""

from functools import partial

from commands import fleet
from commands.run import deadlines
from commands.run.jobs import reports
from commands.run.reactions import run_command
from domain.fleet import LOCAL
from domain.refusals import Refusal
from domain.values import SYSTEM
from runtime.delivery import DeliveryService
from runtime.fleet.link import LOST_SECONDS, ORDER_SECONDS
from runtime.fleet.outbox import JobDispatcher
from runtime.fleet.presence import AWAY_SECONDS
from schemas.host.orders import Receipt
from schemas.host.reports import Batch
from tests.simulation.network import NOBODY_THERE
from tests.simulation.start import never_dropped
from tests.simulation.world import Fuse

COMMITTED = "committed"


class Server:
    def __init__(self, world, network, ledger, judge):
        self._world, self._network, self._ledger, self._judge = world, network, ledger, judge
        self.host = None
        self.fuse = Fuse(self)
        self._boot()

    def execute(self, handler, actor=SYSTEM):
        tx = self._ledger.begin(self._world.new_id("command"), actor, self._world.now)
        result = run_command(tx, handler)
        if tx.appended:
            self.fuse.burn("before a commit")
            self._ledger.commit(tx)
            self._judge.committed(tx, by_the_clock=handler is deadlines.sweep)
            self._news = True
            self.fuse.burn("after a commit")
        return result

    def receive(self, body):
        if not self.up:
            return NOBODY_THERE
        batch = Batch.model_validate_json(body)
        try:
            self.execute(partial(reports.receive, batch=batch, dropped=never_dropped))
        except Refusal as refusal:
            self._world.reach(f"batch refused: {refusal.code}")
            return refusal.code
        relieved = self._last and self._last.pressure_seconds and not batch.pressure_seconds
        if relieved or self._host_process != batch.process:
            for outbox in self._outboxes:
                outbox.schedule.hurry()
            self._news = True
        self._last, self._heard_at = batch, self._world.seconds
        return COMMITTED

    def moves(self):
        if not self.up:
            return [(self._restart,)]
        moves = [(self._send, *each) for each in self._due]
        if self._ticked_at < self._world.seconds:
            moves.append((self._keep_time,))
        if self._news:
            moves.append((self._find_what_is_due,))
        return moves

    def kill(self):
        if self.up and self._world.chance(0.3):
            self.die("between steps")
        elif self.up:
            self.fuse.light(self._world.random.randrange(4))

    def die(self, where):
        self._world.reach(f"server killed {where}")
        self.up = False
        self.fuse.put_out()
        self._network.hang_up(self)

    @property
    def _host_process(self):
        present = self._last and self._world.seconds - self._heard_at < AWAY_SECONDS
        return self._last.process if present else None

    def _boot(self):
        self.up = self._news = True
        self._outboxes = JobDispatcher(self._world.clock), DeliveryService(self._world.clock)
        self._due, self._last = [], None
        self._heard_at = self._ticked_at = self._world.seconds

    def _restart(self):
        self._world.note("the server starts")
        self._boot()

    def _keep_time(self):
        self._ticked_at, self._news = self._world.seconds, True
        self.execute(deadlines.sweep)
        if not self.host.up and self._world.seconds - self._heard_at > LOST_SECONDS:
            self.execute(partial(fleet.lose, name=LOCAL))

    def _find_what_is_due(self):
        self._news = False
        hooks = [each.hook(partial(self._queue, each)) for each in self._outboxes]
        for once_durable in self.execute(lambda tx: [hook(tx) for hook in hooks]):
            once_durable()

    def _queue(self, outbox, item, dispatch):
        self._due.append((outbox, item, dispatch))

    def _send(self, outbox, item, dispatch):
        self._due.remove((outbox, item, dispatch))
        body = dispatch.order.body
        what = getattr(item, "kind", None) or f"deliver {item.request[:4]}"
        label = f"order to {what} for job {item.run[:4]}/{body.job.number}"
        self._world.note("the server sends the", label)
        serve = partial(self.host.take, dispatch.order)
        then = partial(self._came_back, outbox, item, dispatch)
        self._network.call(self, label, serve, then, ORDER_SECONDS)

    def _came_back(self, outbox, item, dispatch, reply):
        if isinstance(reply, Receipt):
            self._world.reach(f"receipt: {reply.status}")
        if handler := outbox.on_reply(item, dispatch, reply):
            self.execute(handler)
        outbox.schedule.came_back(item, reply)
