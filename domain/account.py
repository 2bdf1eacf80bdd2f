"""A person who signs in. Credentials are kept outside the ledger; their issue is recorded here."""

from typing import Literal, assert_never

from domain.values import Event, Stream, Value

CredentialKind = Literal["token", "link", "session"]


class AccountOpened(Event):
    kind = "account.opened"
    name: str


class CredentialIssued(Event):
    kind = "account.credential_issued"
    credential: str
    type: CredentialKind
    label: str


class CredentialEnded(Event):
    kind = "account.credential_ended"
    credential: str


AccountEvent = AccountOpened | CredentialIssued | CredentialEnded


class Account(Value):
    name: str
    credentials: tuple[str, ...] = ()


def evolve(account: Account | None, event: AccountEvent) -> Account:
    match event:
        case AccountOpened():
            return Account(name=event.name)
        case CredentialIssued():
            assert account
            return account.but(credentials=(*account.credentials, event.credential))
        case CredentialEnded():
            assert account
            rest = tuple(each for each in account.credentials if each != event.credential)
            return account.but(credentials=rest)
        case _:
            assert_never(event)


ACCOUNT = Stream("account", Account, evolve)
