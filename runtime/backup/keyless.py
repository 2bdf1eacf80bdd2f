"""Finds the secrets that a backup without keys must leave out, or else warn about."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from commands import connection
from runtime.backup.scrubbing import Scrubber
from runtime.host.context import HostContext
from runtime.host.secrets.known_secrets import known_secrets
from schemas.held import Finder, HeldSecret
from schemas.mask import unused_name


@dataclass(frozen=True)
class Unsealed:
    by_owner: Mapping[str, Mapping[str, str]]

    def secrets(self, owner: str) -> Mapping[str, str]:
        return self.by_owner.get(owner, {})


def scrubbers_for(
    context: HostContext, unsealed: Unsealed, projects: Iterable[str], runs: Mapping[str, str]
) -> dict[str, Scrubber]:
    """Returns a scrubber for each project. `runs` maps each Run to its project."""
    owners = (owner.partition("/") for owner in unsealed.by_owner)
    keys = connection.of_runners(unsealed, [name for kind, _, name in owners if kind == "runner"])
    secrets = {project: keys | connection.of_project(unsealed, project) for project in projects}
    for run, project in runs.items():
        known = secrets[project]
        for name, value in known_secrets(context, project, run, learn=False).items():
            if value not in known.values():
                known[unused_name(name, known)] = value
    return {project: Scrubber(context.mirror(project), secrets[project]) for project in secrets}


def held_in(
    contents: Iterable[bytes], scrubbers: Mapping[str, Scrubber]
) -> dict[str, tuple[HeldSecret, ...]]:
    """Finds each project's secrets in the tables, which a backup saves unchanged."""
    values = {value for each in scrubbers.values() for value in each.secrets.values()}
    finder, held = Finder({value: value for value in values}), {}
    for chunk in contents if finder else ():
        finder.see(chunk)
    for project, scrubber in scrubbers.items():
        (own := Finder(scrubber.secrets)).see(b"\0".join(finder.found))
        if own.held:
            held[project] = own.held
    return held


def stand_ins(scrubbers: Mapping[str, Scrubber]) -> dict[str, dict[str, str]]:
    """Returns the stand-ins as each project's retired secrets, so that a restore masks them."""
    return {
        f"retired/{project}": {
            f"{name}, left out of a backup": value for name, value in scrubber.stand_ins.items()
        }
        for project, scrubber in scrubbers.items()
        if scrubber.stand_ins
    }
