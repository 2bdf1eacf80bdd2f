"""The ledger's streams in memory, as the `Source` of a production `Transaction`."""

from commands.ledger.transaction import Transaction
from commands.run.reactions import react
from schemas.envelope import Cause, Head


class MemoryLedger:
    def __init__(self, limits, heads=(), blobs=()):
        self.limits, self._heads, self._blobs = limits, dict(heads), dict(blobs)
        self._secrets = {}

    def copy(self):
        """States are frozen, so a copy may share them."""
        return MemoryLedger(self.limits, self._heads, self._blobs)

    def head(self, stream, id):
        return self._heads.get(f"{stream.name}/{id}") or Head(stream.empty)

    def blob(self, name):
        return self._blobs[name]

    def secrets(self, owner):
        return self._secrets.get(owner, {})

    def get(self, stream, id):
        return self.head(stream, id).state

    def begin(self, id, actor, time):
        return Transaction(self, Cause(id=id, actor=actor, time=time), self.limits)

    def commit(self, tx):
        react(tx)
        self._heads |= tx.heads
        self._blobs |= tx.blobs
        self._secrets |= tx.new_secrets
