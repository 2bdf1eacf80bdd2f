"""What a caller may see and do: their roles, narrowed by the token that they hold."""

from typing import Literal, get_args

from domain.refusals import Forbidden
from domain.values import Value

Role = Literal["viewer", "member", "admin"]
Scope = Literal["read", "write", "answer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
SCOPES: tuple[Scope, ...] = get_args(Scope)
DEFAULT_SCOPES: tuple[Scope, ...] = ("read", "write")
"""A new token's scopes. `answer` and `admin` must be asked for by name."""


class Reach(Value):
    """How much of its account's rights a credential carries."""

    scopes: tuple[Scope, ...] = SCOPES
    projects: tuple[str, ...] | None = None

    @property
    def is_unrestricted(self) -> bool:
        return self.projects is None and set(self.scopes) == set(SCOPES)


class Rights(Value):
    account: str
    name: str
    is_admin: bool
    """Of the installation, and so of every project."""
    roles: dict[str, Role]
    """By project. For this caller, no other project exists."""
    reach: Reach = Reach()

    def narrowed(self, reach: Reach) -> "Rights":
        if reach.projects is None:
            return self.but(reach=reach)
        roles = {id: role for id, role in self.roles.items() if id in reach.projects}
        return self.but(is_admin=False, roles=roles, reach=reach)

    def filter_name(self, name: str) -> str:
        """A name in a filter, in lower case."""
        return (self.name if name.casefold() == "me" else name).casefold()

    def has(self, role: Role, project: str | None) -> bool:
        """With no project, it is about the installation, where everybody is a member."""
        held = self.roles.get(project) if project else "admin" if self.is_admin else "member"
        return held in ROLES[ROLES.index(role) :]

    def require(self, role: Role, project: str | None, scope: Scope | None = None) -> None:
        if not self.has(role, project):
            who = f"the project's {role}s" if project else "the installation's admins"
            raise Forbidden("role_needed", f"Only {who} may do that. Ask an admin.")
        if scope and scope not in self.reach.scopes:
            raise Forbidden("scope_needed", f"That needs a token with the scope `{scope}`.")

    def require_unrestricted(self) -> None:
        """Or else a narrow token could make itself a wider one."""
        if not self.reach.is_unrestricted:
            advice = "That needs a browser, or a token with every scope and every project."
            raise Forbidden("scope_needed", advice)
