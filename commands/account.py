"""The owner's account, and its tokens, sign-in links and browser sessions."""

from datetime import timedelta

from commands.ledger.transaction import Transaction
from domain.account import ACCOUNT, AccountOpened, CredentialEnded, CredentialIssued, CredentialKind
from domain.installation import INSTALLATION, THIS, OwnerNamed
from domain.refusals import Gone
from domain.values import Actor, derived_id, digest

LIFETIMES: dict[CredentialKind, timedelta] = {
    "link": timedelta(hours=24),
    "session": timedelta(days=30),
}


def ensure_owner(tx: Transaction) -> Actor:
    if not (owner := tx.get(INSTALLATION, THIS).owner):
        owner = derived_id(tx.cause.id, "owner")
        tx.append(ACCOUNT, owner, [AccountOpened(name="owner")])
        tx.append(INSTALLATION, THIS, [OwnerNamed(account=owner)])
    return Actor(id=owner, name=tx.get(ACCOUNT, owner).name)


def issue(
    tx: Transaction, type: CredentialKind, label: str, secret: str, proof: str | None = None
) -> str:
    """Only hashes are stored. The secrets are random and long, so a fast hash is enough."""
    id = derived_id(tx.cause.id, type)
    expires = tx.now + LIFETIMES[type] if type in LIFETIMES else None
    hashed, proof_hash = digest(secret.encode()), proof and digest(proof.encode())
    values = (id, hashed, type, label, tx.actor.id, tx.actor.name, proof_hash, expires)
    tx.statements.append(("INSERT INTO credentials VALUES (%s,%s,%s,%s,%s,%s,%s,%s)", values))
    tx.append(ACCOUNT, tx.actor.id, [CredentialIssued(credential=id, type=type, label=label)])
    return id


def end(tx: Transaction, credential: str) -> None:
    if credential not in tx.get(ACCOUNT, tx.actor.id).credentials:
        raise Gone("credential_ended", "That has already been used or revoked.")
    tx.statements.append(("DELETE FROM credentials WHERE id = %s", (credential,)))
    tx.append(ACCOUNT, tx.actor.id, [CredentialEnded(credential=credential)])


def sign_in(tx: Transaction, link: str, secret: str, proof: str) -> None:
    end(tx, link)
    issue(tx, "session", "browser", secret, proof)
