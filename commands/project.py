"""Adding a project, changing its defaults and attaching Flows."""

from urllib.parse import urlsplit

from commands.ledger.transaction import Transaction
from commands.runner import runner_named
from domain.installation import INSTALLATION, THIS, list_project
from domain.project import (
    PROJECT,
    Defaults,
    DefaultsChanged,
    FlowAttached,
    Project,
    ProjectAdded,
    SetupTrusted,
)
from domain.refusals import Invalid
from domain.values import Digest
from schemas.api import NewProject, ProjectChanges
from schemas.flow.loading import built_in_flows
from schemas.flow.package import Package
from schemas.host import Repository


def add_project(tx: Transaction, id: str, new: NewProject, found: Repository) -> str:
    """Adding it is an admin's word that its set-up file, as it is now, may run."""
    listed = list_project(tx.get(INSTALLATION, THIS), id, new.name)
    public = _without_credentials(found.location)
    if public != found.location:
        tx.new_secrets[f"project/{id}"] = {"repository": found.location}
    defaults = Defaults(target_branch=found.default_branch)
    added = ProjectAdded(name=new.name, prefix=listed.prefix, repository=public, defaults=defaults)
    tx.append(INSTALLATION, THIS, [listed])
    tx.append(PROJECT, id, [added, SetupTrusted(revision=found.setup.revision)])
    change_defaults(tx, id, new)
    return id


def change_defaults(tx: Transaction, id: str, changes: ProjectChanges) -> None:
    project = tx.get(PROJECT, id)
    if changes.runner:
        runner_named(tx, changes.runner)
    if changes.flow:
        flow_named(tx, project, changes.flow)
    chosen = changes.model_dump(include={"target_branch", "flow", "runner"}, exclude_none=True)
    defaults = project.defaults.but(**chosen, setup=changes.setup.over(project.defaults.setup))
    if defaults != project.defaults:
        tx.append(PROJECT, id, [DefaultsChanged(defaults=defaults)])


def attach_flow(tx: Transaction, id: str, package: Package) -> None:
    revision = tx.keep(package.stored)
    if tx.get(PROJECT, id).flows.get(package.flow.name) != revision:
        tx.append(PROJECT, id, [FlowAttached(name=package.flow.name, revision=revision)])


def flow_named(tx: Transaction, project: Project, name: str) -> Digest:
    if name in project.flows:
        return project.flows[name]
    if name in built_in_flows():
        return tx.keep(built_in_flows()[name].stored)
    known = ", ".join(sorted({*project.flows, *built_in_flows()}))
    advice = (
        f"{project.name} has no Flow {name!r}. It has: {known}. Add one with `signoff flow add`."
    )
    raise Invalid("flow_not_found", advice)


def _without_credentials(location: str) -> str:
    if not location.lower().startswith(("http://", "https://")):
        return location
    url = urlsplit(location)
    return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
