"""Accounts, and their tokens, links and browser sessions."""

from datetime import timedelta

from commands.ledger.transaction import Transaction
from domain.access import Reach
from domain.account import ACCOUNT, AccountOpened, CredentialEnded, CredentialIssued, CredentialKind
from domain.installation import INSTALLATION, THIS, list_account
from domain.refusals import Gone, Invalid, Refusal
from domain.values import Actor, derived_id, digest

LIFETIMES: dict[CredentialKind, timedelta] = {
    "link": timedelta(hours=24),
    "invitation": timedelta(days=7),
    "session": timedelta(days=30),
}
CREDENTIALS_MAX = 500
"""Of each type, for one account."""


def ensure_owner(tx: Transaction) -> Actor:
    owner = tx.get(INSTALLATION, THIS).owner or open_account(
        tx, AccountOpened(name="owner", is_admin=True)
    )
    return Actor(id=owner, name=tx.get(ACCOUNT, owner).name)


def open_account(tx: Transaction, opened: AccountOpened) -> str:
    id = derived_id(tx.cause.id, "account")
    tx.append(INSTALLATION, THIS, [list_account(tx.get(INSTALLATION, THIS), id, opened.name)])
    tx.append(ACCOUNT, id, [opened])
    return id


def account_named(tx: Transaction, name: str) -> str:
    if not (id := tx.get(INSTALLATION, THIS).accounts.get(name.strip().casefold())):
        raise Invalid("person_not_found", f"Nobody here is called {name!r}.")
    return id


def issue(
    tx: Transaction,
    account_id: str,
    type: CredentialKind,
    secret: str,
    *,
    label: str = "",
    proof: str | None = None,
    reach: Reach = Reach(),  # noqa: B008 (it is frozen)
    lifetime: timedelta | None = None,
) -> str:
    """Only hashes are stored. The secrets are random and long, so a fast hash is enough."""
    for each in tx.get(ACCOUNT, account_id).credentials.values():
        if each.expires and each.expires <= tx.now:
            end(tx, account_id, each.credential)
    account, id = tx.get(ACCOUNT, account_id), derived_id(tx.cause.id, type)
    if account.disabled:
        raise Refusal("account_disabled", f"{account.name} is disabled. Ask an admin.")
    alike = [each.credential for each in account.credentials.values() if each.type == type]
    if len(alike) >= CREDENTIALS_MAX:
        if type == "token":
            raise Refusal("too_many", f"You have {CREDENTIALS_MAX} tokens. Revoke one.")
        end(tx, account_id, alike[0])
    lifetime = lifetime or LIFETIMES.get(type)
    expires = tx.now + lifetime if lifetime else None
    hashed, proof_hash = digest(secret.encode()), proof and digest(proof.encode())
    values = (id, hashed, type, label, account_id, account.name, proof_hash, expires)
    tx.statements.append(("INSERT INTO credentials VALUES (%s,%s,%s,%s,%s,%s,%s,%s)", values))
    issued = CredentialIssued(credential=id, type=type, label=label, reach=reach, expires=expires)
    tx.append(ACCOUNT, account_id, [issued])
    return id


def end(tx: Transaction, account_id: str, credential: str) -> None:
    if credential not in tx.get(ACCOUNT, account_id).credentials:
        raise Gone("credential_ended", "That has already been used or revoked.")
    tx.statements.append(("DELETE FROM credentials WHERE id = %s", (credential,)))
    tx.append(ACCOUNT, account_id, [CredentialEnded(credential=credential)])


def sign_in(tx: Transaction, secret: str, proof: str) -> None:
    """The caller holds a link, which this uses up."""
    end(tx, tx.actor.id, tx.actor.credential)
    issue(tx, tx.actor.id, "session", secret, proof=proof)
