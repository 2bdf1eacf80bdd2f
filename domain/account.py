"""A person who signs in. Secrets are kept outside the ledger; their issue is recorded here."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, assert_never

from domain.access import Reach
from domain.refusals import Forbidden, Gone, Refusal
from domain.values import Event, Stream, Value, without

CredentialKind = Literal["token", "link", "invitation", "session"]
TOKEN_DAYS = 90


class WrongPassword(Refusal):
    def __init__(self, fault: str = "The name or the password is wrong") -> None:
        super().__init__("wrong_password", f"{fault}. An admin can send you a link to reset it.")


class Throttled(Refusal):
    def __init__(self, seconds: int) -> None:
        advice = f"Too many attempts. Try again in {(seconds + 59) // 60} min."
        super().__init__("too_many_attempts", advice, retry_after=seconds)


def link_used() -> Gone:
    return Gone("link_used", "That link has been used or has expired. Sign in, or get a new one.")


class Identity(Value):
    """Who somebody is to an OpenID Connect provider. Unlike an email, it is never given away."""

    issuer: str
    subject: str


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
    ceiling: datetime | None = None
    """The end of the token that it stems from. Nothing that it issues lasts longer."""
    stems_from: tuple[str, ...] = ()
    """Revoking any of these tokens ends it too."""


class CredentialEnded(Event):
    kind = "account.credential_ended"
    credential: str


class PasswordSet(Event):
    kind = "account.password_set"


class IdentityBound(Event):
    kind = "account.identity_bound"
    identity: Identity


class SignInReset(Event):
    """The password and the identity no longer sign in."""

    kind = "account.sign_in_reset"


AccountEvent = (
    AccountOpened
    | AccountChanged
    | CredentialIssued
    | CredentialEnded
    | PasswordSet
    | IdentityBound
    | SignInReset
)


@dataclass(frozen=True)
class Account:
    name: str
    email: str | None = None
    is_admin: bool = False
    disabled: bool = False
    credentials: dict[str, CredentialIssued] = field(default_factory=dict)
    has_password: bool = False
    identity: Identity | None = None

    def credentials_of(self, *types: CredentialKind) -> list[CredentialIssued]:
        return [each for each in self.credentials.values() if each.type in types]


def account_of(accounts: dict[str, Account], identity: Identity, verified_email: str | None) -> str:
    """An email finds an account only once, so whoever inherits the address does not get in."""
    bound = [id for id, each in accounts.items() if each.identity == identity]
    addressed = [
        id
        for id, each in accounts.items()
        if not (each.disabled or (each.identity and each.identity.issuer == identity.issuer))
        and _same_email(each.email, verified_email)
    ]
    if len(found := bound or addressed) != 1:
        advice = "No account here is yours. Ask an admin for an invitation, and open its link."
        raise Forbidden("not_invited", advice)
    return found[0]


def _same_email(one: str | None, other: str | None) -> bool:
    """Only ASCII is folded: in Unicode, a Kelvin sign is a capital k too."""
    return bool(one and other and one.encode().lower() == other.encode().lower())


def evolve(account: Account | None, event: AccountEvent) -> Account:
    if isinstance(event, AccountOpened):
        assert account is None
        return Account(event.name, event.email, event.is_admin)
    assert account
    match event:
        case AccountChanged():
            return replace(
                account, email=event.email, is_admin=event.is_admin, disabled=event.disabled
            )
        case CredentialIssued():
            return replace(account, credentials=account.credentials | {event.credential: event})
        case CredentialEnded():
            return replace(account, credentials=without(account.credentials, event.credential))
        case PasswordSet():
            return replace(account, has_password=True)
        case IdentityBound():
            return replace(account, identity=event.identity)
        case SignInReset():
            return replace(account, has_password=False, identity=None)
        case _:
            assert_never(event)


ACCOUNT = Stream("account", Account, evolve)
