"""The hosts, and what each has to do."""

from collections.abc import Mapping

from domain.admission import ADMISSION, Admission
from domain.fleet import FLEET, Fleet, Host, Needs
from domain.installation import THIS
from domain.limits import RunLimits
from queries.reader import Reader
from schemas.api.fleet import HostView
from schemas.api.project import ProjectView
from schemas.host.queries import HostStatus


async def hosts(reader: Reader, present: Mapping[str, HostStatus]) -> list[HostView]:
    fleet = await reader.state_or(FLEET, THIS, Fleet())
    jobs = list((await reader.state_or(ADMISSION, THIS, Admission())).hosts.values())
    sql = "SELECT host, count(*) FROM views.runs WHERE ended_at IS NULL GROUP BY host"
    runs = {row["host"]: row["count"] for row in await reader.rows(sql)}
    return [
        HostView(
            name=name,
            state=_state(host, runs.get(name, 0)),
            **host.offer.model_dump(),
            jobs=jobs.count(name),
            runs=runs.get(name, 0),
            journal_bytes=present[name].journal_bytes if name in present else None,
        )
        for name, host in fleet.hosts.items()
        if not host.removed
    ]


async def run_limits(
    reader: Reader, present: Mapping[str, HostStatus], project: ProjectView
) -> dict[str, RunLimits]:
    """Returns the limits of each host that is reporting and could take the project's Runs."""
    fleet = await reader.state_or(FLEET, THIS, Fleet())
    needs = Needs.of(project.repository, project.defaults.host_labels)
    return {
        name: sign.limits
        for name, sign in sorted(present.items())
        if sign.limits and needs.host in (None, name) and fleet.host(name).suits(needs)
    }


async def any_is_lost(reader: Reader) -> bool:
    fleet = await reader.state_or(FLEET, THIS, Fleet())
    return any(_state(host, 0) == "lost" for host in fleet.hosts.values() if not host.removed)


def _state(host: Host, runs: int) -> str:
    if host.offer.draining and not runs:
        return "drained"
    if not host.present:
        return "lost" if host.epochs else "invited"
    return "draining" if host.offer.draining else "up"
