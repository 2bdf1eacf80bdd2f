"""Whose a credential is. It reads the credentials themselves, never a read model."""

from dataclasses import dataclass
from hmac import compare_digest

from domain.account import CredentialKind
from domain.values import Actor, digest
from queries.reader import Reader
from schemas.api.account import TokenSummary


@dataclass(frozen=True)
class Credential:
    id: str
    actor: Actor
    proof_hash: str | None

    def is_proved_by(self, proof: str) -> bool:
        return compare_digest(self.proof_hash or "", digest(proof.encode()))


async def credential(reader: Reader, type: CredentialKind, secret: str) -> Credential | None:
    sql = """SELECT * FROM credentials
             WHERE hash = %s AND type = %s AND (expires IS NULL OR expires > now())"""
    for row in await reader.rows(sql, digest(secret.encode()), type):
        actor = Actor(id=row["account"], name=row["account_name"], via=f"{type}/{row['id']}")
        return Credential(row["id"], actor, row["proof_hash"])
    return None


async def tokens(reader: Reader, account: str) -> list[TokenSummary]:
    sql = (
        "SELECT id, label AS name FROM credentials WHERE account = %s AND type = 'token' ORDER BY 2"
    )
    return [TokenSummary(**row) for row in await reader.rows(sql, account)]
