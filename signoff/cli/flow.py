from pathlib import Path
from typing import Annotated

import typer

from signoff.cli.output import Json, progress, show, show_list
from signoff.cli.project import ProjectOption, project_here
from signoff.client import Client

app = typer.Typer(help="Flows: the steps that a Run goes through.")
File = Annotated[Path, typer.Argument(help="A Flow's YAML file.")]


@app.command()
def check(file: File, as_json: Json = False) -> None:
    """Report every problem in a Flow file. It needs no server."""
    from schemas.flow.loading import package

    pinned, findings = package(str(file), _read(file))
    result = {
        "name": pinned.flow.name,
        "revision": pinned.revision,
        "findings": [dict(f) for f in findings],
    }
    show(as_json, result, "\n".join([*map(str, findings), f"{pinned.flow.name} loads."]))


@app.command()
def add(file: File, project: ProjectOption = None, as_json: Json = False) -> None:
    """Attach a Flow to a project under its `name`, and trust this revision of it."""
    from schemas.flow.loading import package

    pinned, findings = package(str(file), _read(file))
    for finding in findings:
        progress(str(finding))
    client = Client.connect()
    flow = client.post(f"/projects/{project or project_here(client)}/flows", source=pinned.source)
    show(as_json, flow, f"Attached {flow['name']} at revision {flow['revision'][:7]}.")


@app.command("list")
def list_flows(project: ProjectOption = None, as_json: Json = False) -> None:
    """List the Flows that a project can run."""
    client = Client.connect()
    flows = client.get(f"/projects/{project or project_here(client)}")["flows"]
    rows = ((f["name"], f["revision"][:7], "built in" if f["built_in"] else "") for f in flows)
    show_list(as_json, flows, rows, "No Flows.")


def _read(file: Path) -> bytes:
    from schemas.yaml_file import BYTES_MAX

    with file.open("rb") as source:
        return source.read(BYTES_MAX + 1)
