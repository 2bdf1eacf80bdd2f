"""A person's account. Events record that a credential was issued, but never its secret."""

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
    """A person's id at an OpenID Connect provider. Unlike an email, it is never reassigned."""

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
    """When the token that issued this credential expires. Whatever this credential issues in turn
    expires by then too.
    """
    stems_from: tuple[str, ...] = ()
    """The ids of the tokens that this credential descends from. Revoking any of them ends it too.
    """


class CredentialEnded(Event):
    kind = "account.credential_ended"
    credential: str


class PasswordSet(Event):
    kind = "account.password_set"


class IdentityBound(Event):
    kind = "account.identity_bound"
    identity: Identity


class SignInReset(Event):
    """The account's password and its OpenID Connect identity can no longer be used to sign in."""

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
    """Returns the id of the account that an OpenID Connect identity signs in to.

    A verified email matches only an account that has no identity at this provider yet, so somebody
    who inherits the address later cannot get in.
    """
    bound = [id for id, each in accounts.items() if each.identity == identity]
    by_email = [
        id
        for id, each in accounts.items()
        if not (each.disabled or (each.identity and each.identity.issuer == identity.issuer))
        and _same_email(each.email, verified_email)
    ]
    if len(found := bound or by_email) != 1:
        advice = "No account here is yours. Ask an admin for an invitation, and open its link."
        raise Forbidden("not_invited", advice)
    return found[0]


def _same_email(one: str | None, other: str | None) -> bool:
    """Compares emails ignoring ASCII case only, since Unicode would equate a Kelvin sign with k."""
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
