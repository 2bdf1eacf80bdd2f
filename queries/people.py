"""People and their roles, for display. Calls are authorised from the ledger, never from here."""

from dataclasses import replace

from domain.access import Rights, Role
from domain.account import ACCOUNT, Account
from domain.installation import INSTALLATION, THIS
from domain.project import PROJECT, Project
from queries.account import unexpired
from queries.reader import Reader
from schemas.api.people import Me, MemberView, PersonView


async def accounts(reader: Reader) -> dict[str, Account]:
    listed = (await reader.state(INSTALLATION, THIS)).accounts
    return await reader.states(ACCOUNT, (listed[name] for name in sorted(listed)))


async def people(reader: Reader, rights: Rights) -> list[PersonView]:
    projects = (await reader.states(PROJECT, rights.roles)).values()
    owner = (await reader.state(INSTALLATION, THIS)).owner
    return [
        _view(id, each, owner, {p.name: p.members[id] for p in projects if id in p.members})
        for id, each in (await accounts(reader)).items()
    ]


async def me(reader: Reader, rights: Rights) -> Me:
    account = await reader.state(ACCOUNT, rights.account)
    projects = await reader.states(PROJECT, rights.roles)
    roles = {project.name: rights.roles[id] for id, project in projects.items()}
    owner = (await reader.state(INSTALLATION, THIS)).owner
    view = _view(rights.account, replace(account, is_admin=rights.is_admin), owner, roles)
    return Me(**dict(view), reach=rights.reach)


def _view(id: str, account: Account, owner: str | None, roles: dict[str, Role]) -> PersonView:
    return PersonView(
        id=id,
        name=account.name,
        email=account.email,
        admin=account.is_admin,
        disabled=account.disabled,
        roles=roles,
        owner=id == owner,
        has_password=account.has_password,
        oidc_issuer=account.identity.issuer if account.identity else None,
        invited_until=next((each.expires for each in unexpired(account, "invitation")), None),
    )


def members(project: Project, everybody: dict[str, Account]) -> list[MemberView]:
    return [
        MemberView(
            name=each.name,
            role="admin" if each.is_admin else project.members[id],
            admin=each.is_admin,
            disabled=each.disabled,
        )
        for id, each in everybody.items()
        if each.is_admin or id in project.members
    ]
