"""The delivery service: it resends each saved answer until the agent acknowledges it over ACP."""

from functools import partial

from commands import delivery
from commands.delivery import PendingAnswer
from commands.ledger.transaction import Transaction
from commands.run.jobs.pending_orders import Dispatch
from runtime.fleet.outbox import Handler, Outbox
from schemas.host.orders import Receipt


class DeliveryService(Outbox[PendingAnswer]):
    """Sends saved answers to the hosts on which their agents wait.

    The first attempt is recorded in the commit that saves the answer, and is sent as soon as that
    commit is durable. Further attempts follow with back-off, and at once when the host returns or
    a person presses Retry. The host writes an answer to its agent at most once, however often the
    answer arrives (`runtime/host/`).

    The host's receipt does not end the delivery. Only its report that the agent has read the
    answer does (`commands.delivery.settle`), because the answer is then no longer pending.
    """

    def pending(self, tx: Transaction) -> list[PendingAnswer]:
        return delivery.pending_answers(tx)

    def prepare(self, tx: Transaction, answer: PendingAnswer) -> Dispatch:
        return delivery.attempt(tx, answer)

    def on_reply(self, answer: PendingAnswer, sent: Dispatch, reply: Receipt | str) -> Handler:
        return partial(
            delivery.record_reply, request_id=answer.request, attempt=sent.attempt, reply=reply
        )
