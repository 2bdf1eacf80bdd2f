import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from domain.refusals import Invalid
from signoff.cli.output import Json, progress, show, show_list
from signoff.cli.project import ProjectOption, project_here
from signoff.client import Client

if TYPE_CHECKING:
    from schemas.flow.loading import Loaded

app = typer.Typer(help="Flows: the steps that a Run goes through.")
Source = Annotated[str, typer.Argument(help="A Flow file, a package's folder, or a git URL[#ref].")]
IN_A_PACKAGE = ("flow.y*ml", "flows/*/flow.y*ml", "flows/*.y*ml")


@app.command()
def check(source: Source, as_json: Json = False) -> None:
    """Report every problem in a Flow. It needs no server."""
    flows = _load(source)
    lines = [
        line
        for each in flows
        for line in (*map(str, each.warnings), f"{each.package.flow.name} loads.")
    ]
    results = [
        {
            "name": each.package.flow.name,
            "revision": each.package.revision,
            "findings": [dict(w) for w in each.warnings],
        }
        for each in flows
    ]
    show(as_json, _one_or_all(results), "\n".join(lines))


@app.command()
def add(source: Source, project: ProjectOption = None, as_json: Json = False) -> None:
    """Attach Flows to a project, each under its `name`, and trust these revisions of them."""
    flows, client = _load(source), Client.connect()
    path, results, lines = f"/projects/{project or project_here(client)}/flows", [], []
    for each in flows:
        for warning in each.warnings:
            progress(str(warning))
        files = {name: file.model_dump(mode="json") for name, file in each.files.used.items()}
        results.append(flow := client.post(path, entry=each.files.entry, files=files))
        pinned = ", ".join(each.package.files)
        lines.append(f"Trusted {flow['name']} at revision {flow['revision'][:7]}: {pinned:.500}")
    show(as_json, _one_or_all(results), "\n".join(lines))


@app.command("list")
def list_flows(project: ProjectOption = None, as_json: Json = False) -> None:
    """List the Flows that a project can run."""
    client = Client.connect()
    flows = client.get(f"/projects/{project or project_here(client)}")["flows"]
    rows = (
        (f["name"], f["revision"][:7], "built in" if f["built_in"] else "", f["summary"])
        for f in flows
    )
    show_list(as_json, flows, rows, "No Flows.")


@app.command()
def schema(as_json: Json = False) -> None:
    """Print the JSON Schema of a Flow file, for an editor."""
    from schemas.flow.file import File

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | File.model_json_schema(), indent=2))


def _load(source: str) -> "list[Loaded]":
    from schemas.flow.files import Files
    from schemas.flow.loading import load

    with _local(source) as path:
        files = (
            sorted(file for pattern in IN_A_PACKAGE for file in path.glob(pattern))
            if path.is_dir()
            else [path]
        )
        if not files:
            raise Invalid("flow_invalid", f"{source} holds no flow.yaml, and nothing under flows/.")
        return [
            load(
                Files.around(file), str(file if os.path.exists(source) else file.relative_to(path))
            )
            for file in files
        ]


@contextmanager
def _local(source: str) -> Iterator[Path]:
    from runtime.host.git.command import git
    from runtime.host.git.user_repository.origin import URL

    if os.path.exists(source) or not URL.match(source):
        yield Path(source)
        return
    url, _, ref = source.partition("#")
    with tempfile.TemporaryDirectory() as temp:
        progress("Fetching the package…")
        git(folder := Path(temp), "init", "--template=")
        git(folder, "fetch", "--depth=1", "--", url, ref or "HEAD", as_user=True)
        git(folder, "checkout", "FETCH_HEAD")
        yield folder


def _one_or_all(results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else {"items": results, "next": None}
