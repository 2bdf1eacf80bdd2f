"""The tables that commit together with the events: blobs, secrets and idempotency receipts.

Handlers write credentials and transcripts themselves, through `Transaction.statements`.
"""

from collections.abc import Mapping

import orjson
from cachetools import LRUCache
from cryptography.fernet import Fernet, InvalidToken
from psycopg.rows import DictRow

from commands.ledger.recorder import Recorder
from commands.ledger.transaction import Statement, Transaction
from domain.refusals import Refusal
from domain.values import Digest

SAVE_BLOB = "INSERT INTO blobs VALUES (%s, %s) ON CONFLICT DO NOTHING"
SAVE_SECRETS = "INSERT INTO secrets VALUES (%s, %s) ON CONFLICT (owner) DO UPDATE SET sealed = %s"
SAVE_RECEIPT = "INSERT INTO receipts VALUES (%s, %s, %s)"


class SideTables:
    def __init__(self, recorder: Recorder, key: bytes) -> None:
        self._query, self._fernet = recorder.query, Fernet(key)
        self._blobs: LRUCache[Digest, bytes] = LRUCache(8 * 2**20, getsizeof=len)
        self.cached_secrets: LRUCache[str, Mapping[str, str]] = LRUCache(10_000)
        """Every reply is masked with the secrets, so they are cached. The store keeps it fresh."""

    def blob(self, name: Digest) -> bytes:
        if (body := self._blobs.get(name)) is None:
            if not (rows := self._query("SELECT body FROM blobs WHERE digest = %s", name)):
                raise Refusal("blob_missing", f"The database has lost the blob {name}.")
            if len(body := bytes(rows[0]["body"])) <= 2**20:
                self._blobs[name] = body
        return body

    def secrets(self, owner: str) -> Mapping[str, str]:
        if (secrets := self.cached_secrets.get(owner)) is None:
            rows = self._query("SELECT sealed FROM secrets WHERE owner = %s", owner)
            try:
                secrets = orjson.loads(self._fernet.decrypt(rows[0]["sealed"])) if rows else {}
            except InvalidToken:
                advice = f"This home's key does not open the secrets of {owner}. Add them again."
                raise Refusal("secret_unreadable", advice) from None
            self.cached_secrets[owner] = secrets
        return secrets

    def receipt(self, key: str) -> DictRow | None:
        """Returns what was recorded for the first call with this idempotency key, if any."""
        rows = self._query("SELECT fingerprint, result FROM receipts WHERE key = %s", key)
        return rows[0] if rows else None

    def statements(self, batch: Transaction) -> list[Statement]:
        """Returns all of a batch's writes to the side tables."""
        statements: list[Statement] = [(SAVE_BLOB, blob) for blob in batch.blobs.items()]
        for owner, secrets in batch.new_secrets.items():
            sealed = self._fernet.encrypt(orjson.dumps(secrets))
            statements.append((SAVE_SECRETS, (owner, sealed, sealed)))
        return statements + batch.statements
