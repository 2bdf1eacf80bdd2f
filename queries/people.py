"""People and their roles, for showing. No authority comes from here."""

from domain.access import Rights
from domain.account import ACCOUNT, Account
from domain.installation import INSTALLATION, THIS
from domain.project import PROJECT, Project
from queries.reader import Reader
from schemas.api.people import Me, MemberView, PersonView


async def accounts(reader: Reader) -> dict[str, Account]:
    listed = (await reader.state(INSTALLATION, THIS)).accounts
    return await reader.states(ACCOUNT, (listed[name] for name in sorted(listed)))


async def people(reader: Reader, rights: Rights) -> list[PersonView]:
    projects = (await reader.states(PROJECT, rights.roles)).values()
    return [
        PersonView(
            id=id,
            name=each.name,
            email=each.email,
            admin=each.is_admin,
            disabled=each.disabled,
            roles={p.name: p.members[id] for p in projects if id in p.members},
        )
        for id, each in (await accounts(reader)).items()
    ]


async def me(reader: Reader, rights: Rights) -> Me:
    account = await reader.state(ACCOUNT, rights.account)
    projects = await reader.states(PROJECT, rights.roles)
    return Me(
        id=rights.account,
        name=account.name,
        email=account.email,
        admin=rights.is_admin,
        disabled=False,
        roles={project.name: rights.roles[id] for id, project in projects.items()},
        reach=rights.reach,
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
