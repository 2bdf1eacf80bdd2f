"""Accounts, and their tokens, links and browser sessions."""

from datetime import datetime, timedelta

from commands.ledger.transaction import Transaction
from domain import account as events
from domain.access import Reach
from domain.account import ACCOUNT, Account, CredentialKind, link_used
from domain.installation import INSTALLATION, THIS, list_account
from domain.refusals import Forbidden, Gone, Invalid, Refusal
from domain.values import Actor, derived_id, digest

LIFETIMES: dict[CredentialKind, timedelta] = {
    "link": timedelta(hours=24),
    "invitation": timedelta(days=7),
    "session": timedelta(days=30),
}
CREDENTIALS_MAX = 500
"""The most credentials of one type that an account may have."""


def ensure_owner(tx: Transaction) -> Actor:
    if not (owner := tx.get(INSTALLATION, THIS).owner):
        owner = open_account(tx, events.AccountOpened(name="owner", is_admin=True))
    return Actor(id=owner, name=tx.get(ACCOUNT, owner).name)


def open_account(tx: Transaction, opened: events.AccountOpened) -> str:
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
    """Issues a credential, and returns its id.

    Only a hash of the secret is stored. Secrets are long and random, so a fast hash is enough.
    """
    for each in tx.get(ACCOUNT, account_id).credentials.values():
        if each.expires and each.expires <= tx.now:
            end(tx, account_id, each.credential)
    account, id = tx.get(ACCOUNT, account_id), derived_id(tx.cause.id, type)
    if account.disabled:
        raise Refusal("account_disabled", f"{account.name} is disabled. Ask an admin.")
    alike = account.credentials_of(type)
    if len(alike) >= CREDENTIALS_MAX:
        if type == "token":
            raise Refusal("too_many", f"You have {CREDENTIALS_MAX} tokens. Revoke one.")
        end(tx, account_id, alike[0].credential)
    lifetime = lifetime or LIFETIMES.get(type)
    ceiling = None if type == "invitation" else _ceiling(tx)
    expires = min(filter(None, [ceiling, tx.now + lifetime if lifetime else None]), default=None)
    hashed, proof_hash = digest(secret.encode()), proof and digest(proof.encode())
    values = (id, hashed, type, label, account_id, account.name, proof_hash, expires)
    tx.statements.append(("INSERT INTO credentials VALUES (%s,%s,%s,%s,%s,%s,%s,%s)", values))
    issued = events.CredentialIssued(
        credential=id,
        type=type,
        label=label,
        reach=reach,
        expires=expires,
        ceiling=ceiling,
        stems_from=_ancestors(tx, account),
    )
    tx.append(ACCOUNT, account_id, [issued])
    return id


def end(tx: Transaction, account_id: str, credential: str) -> None:
    if credential not in tx.get(ACCOUNT, account_id).credentials:
        raise Gone("credential_ended", "That has already been used or revoked.")
    tx.statements.append(("DELETE FROM credentials WHERE id = %s", (credential,)))
    tx.append(ACCOUNT, account_id, [events.CredentialEnded(credential=credential)])


def end_all(tx: Transaction, account_id: str, *types: CredentialKind, but: str = "") -> None:
    for each in tx.get(ACCOUNT, account_id).credentials_of(*types):
        if each.credential != but:
            end(tx, account_id, each.credential)


def revoke_token(tx: Transaction, account_id: str, token: str) -> None:
    held = tx.get(ACCOUNT, account_id).credentials_of("token")
    if not any(each.credential == token and each.label for each in held):
        raise Gone("credential_ended", "There is no such token, or it has been revoked.")
    _end_with_descendants(tx, account_id, token)


def replace_home_token(tx: Transaction, secret: str) -> None:
    """Replaces the owner's token in Signoff's home, and ends every credential made with the old
    one.
    """
    owner = tx.actor.id
    if owner != tx.get(INSTALLATION, THIS).owner:
        raise Forbidden("owner_needed", "Only the owner may replace the token in Signoff's home.")
    require_lasting(tx)
    for each in tx.get(ACCOUNT, owner).credentials_of("token"):
        if not each.label:
            _end_with_descendants(tx, owner, each.credential)
    issue(tx, owner, "token", secret)


def revoke_tokens(tx: Transaction, account_id: str) -> None:
    """Revokes an account's tokens, except the unlabelled one in Signoff's home."""
    for each in tx.get(ACCOUNT, account_id).credentials_of("token"):
        if each.label:
            end(tx, account_id, each.credential)


def sign_out(tx: Transaction) -> None:
    if (held := _actor_credential(tx)) and held.type == "token" and not held.label:
        advice = "The token in Signoff's home cannot sign out. `signoff token rotate` replaces it."
        raise Refusal("owner_stays", advice)
    end(tx, tx.actor.id, tx.actor.credential)


def require_held(tx: Transaction) -> None:
    """Refuses a link that was used or has expired since the caller looked it up."""
    if not (held := _actor_credential(tx)) or (held.expires and held.expires <= tx.now):
        raise link_used()


def require_lasting(tx: Transaction) -> None:
    """Refuses a credential with an expiry ceiling, which could otherwise set a lasting password."""
    if _ceiling(tx):
        advice = "A token that expires cannot do that. Ask another admin for a link, or sign in."
        raise Forbidden("token_expires", advice)


def _end_with_descendants(tx: Transaction, account_id: str, token: str) -> None:
    for each in tx.get(ACCOUNT, account_id).credentials.values():
        if token in (each.credential, *each.stems_from):
            end(tx, account_id, each.credential)


def _actor_credential(tx: Transaction) -> events.CredentialIssued | None:
    """Returns the credential that the actor used, if it has not been ended."""
    account = tx.find(ACCOUNT, tx.actor.id)
    return account.credentials.get(tx.actor.credential) if account else None


def _ancestors(tx: Transaction, account: Account) -> tuple[str, ...]:
    """Returns the live tokens that a credential issued by this actor descends from."""
    held = _actor_credential(tx)
    tokens = {each.credential for each in account.credentials_of("token")}
    return tuple(id for id in (*held.stems_from, held.credential) if id in tokens) if held else ()


def _ceiling(tx: Transaction) -> datetime | None:
    """Returns the latest expiry that a credential issued by this actor may have."""
    if not (held := _actor_credential(tx)):
        return None
    return held.expires if held.type == "token" else held.ceiling
