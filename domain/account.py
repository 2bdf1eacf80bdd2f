"""A person who signs in. Secrets are kept outside the ledger; their issue is recorded here."""

from datetime import datetime
from typing import Literal, assert_never

from domain.access import Reach
from domain.values import Event, Stream, Value, without

CredentialKind = Literal["token", "link", "invitation", "session"]


class AccountOpened(Event):
    kind = "account.opened"
    name: str
    email: str | None = None
    is_admin: bool = False


class AccountChanged(Event):
    kind = "account.changed"
    email: str | None
    is_admin: bool
    disabled: bool


class CredentialIssued(Event):
    kind = "account.credential_issued"
    credential: str
    type: CredentialKind
    label: str
    reach: Reach = Reach()
    expires: datetime | None = None


class CredentialEnded(Event):
    kind = "account.credential_ended"
    credential: str


AccountEvent = AccountOpened | AccountChanged | CredentialIssued | CredentialEnded


class Account(Value):
    name: str
    email: str | None = None
    is_admin: bool = False
    disabled: bool = False
    credentials: dict[str, CredentialIssued] = {}


def evolve(account: Account | None, event: AccountEvent) -> Account:
    if isinstance(event, AccountOpened):
        assert account is None
        return Account(**dict(event))
    assert account
    match event:
        case AccountChanged():
            return account.but(**dict(event))
        case CredentialIssued():
            return account.but(credentials=account.credentials | {event.credential: event})
        case CredentialEnded():
            return account.but(credentials=without(account.credentials, event.credential))
        case _:
            assert_never(event)


ACCOUNT = Stream("account", Account, evolve)
