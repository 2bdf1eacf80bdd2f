"""Sends hosts what the ledger says is pending, again and again, until it is pending no longer.

An outbox is synchronous, and is handed its clock and its transport, so the simulation drives it
too. It remembers only back-off, so a server that restarts loses nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Generic

from commands.ledger.transaction import Transaction
from commands.ledger.writer import CommitHook
from commands.run.jobs import pending_orders
from commands.run.jobs.pending_orders import Dispatch, PendingOrder
from domain.values import Problem
from runtime.fleet.retry_schedule import Item, RetrySchedule
from schemas.host.orders import Receipt

Handler = Callable[[Transaction], None]


class Outbox(ABC, Generic[Item]):
    def __init__(self, clock: Callable[[], float]) -> None:
        self.schedule = RetrySchedule[Item](clock)

    @abstractmethod
    def pending(self, tx: Transaction) -> list[Item]:
        """All that still has to reach a host."""

    @abstractmethod
    def prepare(self, tx: Transaction, item: Item, /) -> Dispatch:
        """The order that carries the item."""

    def on_reply(self, item: Item, sent: Dispatch, reply: Receipt | str, /) -> Handler | None:
        """What to record of the host's receipt, or of the reason why there is none."""
        return None

    def hook(self, send: Callable[[Item, Dispatch | Problem], None]) -> CommitHook:
        """Prepares what is due within the next commit, and sends it once that commit is durable.

        `send` is given a problem in place of an order that could not be prepared. Either way, it
        must tell `schedule.came_back` how the attempt ended.
        """
        held_back = self.schedule.held_back()

        def collect(tx: Transaction) -> Callable[[], None]:
            pending, due = self.pending(tx), dict[Item, Dispatch | Problem]()

            def prepare(tx: Transaction, item: Item) -> None:
                due[item] = self.prepare(tx, item)

            for item in (each for each in pending if each not in held_back):
                if problem := tx.try_isolated(partial(prepare, item=item)):
                    due[item] = problem

            def once_durable() -> None:
                self.schedule.set_out(pending, due)
                for item, order in due.items():
                    send(item, order)

            return once_durable

        return collect


class JobDispatcher(Outbox[PendingOrder]):
    """Sends the orders that start and end jobs."""

    def pending(self, tx: Transaction) -> list[PendingOrder]:
        return pending_orders.pending_orders(tx)

    def prepare(self, tx: Transaction, order: PendingOrder) -> Dispatch:
        return pending_orders.prepare(tx, order)
