"""People and their roles."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from domain.access import Reach, Role
from schemas.api.base import Body, Name, Read, View

Handle = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,39}$")]
"""It stands for a person in the record, so no two may look alike."""
Email = Annotated[str, Field(max_length=254, pattern=r"^[^@\s\x00-\x1f]+@[^@\s\x00-\x1f]+$")]


class NewPerson(Body):
    name: Handle
    email: Email | None = None
    admin: bool = False
    """Of the installation, and so of every project."""
    roles: dict[Name, Role] = Field({}, max_length=100)
    """By the project's name or id."""


class PersonChanges(Body):
    """What is left out stays as it is."""

    email: Email | None = None
    admin: bool | None = None
    disabled: bool | None = None


class NewMember(Body):
    name: Name
    role: Role


class MemberView(View):
    name: str
    role: Role
    admin: bool
    """Of the installation. That role cannot be changed in a project."""
    disabled: bool

    @property
    def can_answer(self) -> bool:
        return self.role != "viewer" and not self.disabled


class PersonView(Read):
    id: str
    name: str
    email: str | None
    admin: bool
    disabled: bool
    roles: dict[str, Role]
    """By the project's name."""
    owner: bool
    has_password: bool
    oidc_issuer: str | None
    invited_until: datetime | None
    """The end of an invitation that has not been accepted."""


class Me(PersonView):
    reach: Reach
