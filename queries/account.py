"""Credentials and tokens. A credential is looked up in its own table, never in a read model."""

from dataclasses import dataclass
from datetime import UTC, datetime
from hmac import compare_digest

from domain.account import ACCOUNT, Account, CredentialIssued, CredentialKind
from domain.values import Actor, digest
from queries.reader import Reader
from schemas.api.account import TokenSummary


@dataclass(frozen=True)
class Credential:
    id: str
    actor: Actor
    proof_hash: str | None
    expires: datetime | None

    def is_proved_by(self, proof: str) -> bool:
        return compare_digest(self.proof_hash or "", digest(proof.encode()))


async def credential(reader: Reader, type: CredentialKind, secret: str) -> Credential | None:
    """Finds the unexpired credential with this secret.

    The same query reads the ledger's position, so that a call sees what any server did before it.
    """
    sql = """SELECT *, (SELECT max(notification_id) FROM events) AS position FROM credentials
             WHERE hash = %s AND type = %s AND (expires IS NULL OR expires > now())"""
    for row in await reader.rows(sql, digest(secret.encode()), type):
        reader.committed.rise_to(row["position"])
        via = f"{type}/{row['id']}"
        actor = Actor(id=row["account"], name=row["account_name"], via=via, token=row["label"])
        return Credential(row["id"], actor, row["proof_hash"], row["expires"])
    return None


async def tokens(reader: Reader, account: str) -> list[TokenSummary]:
    return tokens_of(await reader.state(ACCOUNT, account))


def tokens_of(account: Account) -> list[TokenSummary]:
    """Lists an account's tokens, except the unnamed one that Signoff keeps in its home folder."""
    return [
        TokenSummary(id=each.credential, name=each.label, expires=each.expires, **dict(each.reach))
        for each in unexpired(account, "token")
        if each.label
    ]


def unexpired(account: Account, type: CredentialKind) -> list[CredentialIssued]:
    now = datetime.now(UTC)
    return [each for each in account.credentials_of(type) if not each.expires or each.expires > now]
