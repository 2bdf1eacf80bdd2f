"""Exports and statements. Only `export`, `key` and `statement` need a server."""

from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import orjson
import typer

from domain.refusals import Invalid
from runtime.atomic_write import whole_file
from signoff import api
from signoff.cli.options import RunId, command_group
from signoff.cli.output import Json, progress, show
from signoff.client import Client
from signoff.home import Home

if TYPE_CHECKING:
    from signoff.audit.signers import Trust

app = command_group("audit", "Export what happened, and verify it anywhere.")
File = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An export.")]
Output = Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="The file to write.")]
OfflineSource = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="Read this file, not the server.")
]
MANIFEST_BYTES_MAX = 2**19
KEY = "The signer's fingerprint, or a file that holds it."
Key = Annotated[str | None, typer.Option(envvar="SIGNOFF_KEY", help=KEY)]
AnySigner = Annotated[
    bool, typer.Option("--any-signer", help="Accept a key that is neither pinned nor this home's.")
]


@app.command()
def export(
    output: Output,
    project: Annotated[
        str | None, typer.Option("--project", "-p", help="Only this project.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="Only this task, with its Runs.")] = None,
    run: Annotated[str | None, typer.Option(help="Only this Run.")] = None,
    artifacts: Annotated[bool, typer.Option(help="Also diffs, logs and attachments.")] = False,
    transcripts: Annotated[bool, typer.Option(help="Also what agents said.")] = False,
    as_json: Json = False,
) -> None:
    """Export all events that you may see, or one project's, task's or Run's, and sign them."""
    from schemas import held

    named = {"projects": project, "tasks": task, "runs": run}
    paths = [f"/{kind}/{name}/export" for kind, name in named.items() if name]
    if paths[1:] or "" in named.values():
        raise Invalid("invalid", "Name at most one of --project, --task and --run, and none empty.")
    path, tail = next(iter(paths), "/audit/export"), b""
    with whole_file(output, "wb") as file:
        wanted = {"artifacts": artifacts, "transcripts": transcripts}
        for chunk in Client.connect().stream(path, params=wanted):
            file.write(chunk)
            tail = (tail + chunk)[-MANIFEST_BYTES_MAX:]
        if b'"type":"signoff.audit.manifest"' not in tail.rstrip().rpartition(b"\n")[2]:
            raise Invalid("export_cut_off", "The server broke the export off. Try again.")
    data = orjson.loads(tail.splitlines()[-1])["data"]
    shown = data["manifest"] | {"file": str(output), "signer": data["key"]}
    names = sorted({each["name"] for each in shown.get("secrets", ())})
    if warning := held.warning("This export", names):
        progress(warning)
        shown["warning"] = warning
    show(as_json, shown, f"Wrote {output}, signed by {data['key']}.")


@app.command()
def verify(
    file: File, key: Key = None, any_signer: AnySigner = False, as_json: Json = False
) -> None:
    """Check the signer, and that no line was changed, dropped, added or moved."""
    from signoff.audit.verifying import Verifier

    trust = _trust(key, any_signer)
    with file.open("rb") as opened:
        deque(verifier := Verifier(opened, trust), maxlen=0)
    manifest, counts = verifier.manifest, {"events": verifier.events, "streams": verifier.streams}
    shown = manifest.model_dump(mode="json") | counts | _signer_facts(verifier.signer, trust)
    lines = [
        f"Intact: {verifier.events:,} events in {verifier.streams:,} streams.",
        f"Of {manifest.name}, exported by {manifest.by.shown} at {manifest.at:%Y-%m-%d %H:%M} UTC.",
        f"Signed by {verifier.signer}, {trust.description}.",
    ]
    show(as_json, shown, "\n".join(lines))


@app.command()
def report(
    file: File,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default, beside the export.")
    ] = None,
    format: Annotated[
        Literal["html", "csv"] | None, typer.Option(help="By default, by the output's name.")
    ] = None,
    key: Key = None,
    any_signer: AnySigner = False,
    as_json: Json = False,
) -> None:
    """Verify an export, and replay it into a report. A broken export gives no report."""
    from signoff.audit.held import mask_for
    from signoff.audit.report import write_csv, write_html
    from signoff.audit.story import Story
    from signoff.audit.verifying import Verifier

    format = format or ("csv" if output and output.suffix.lower() == ".csv" else "html")
    if (output := output or file.with_suffix(f".{format}")).resolve() == file.resolve():
        raise Invalid("invalid", "The report would overwrite the export. Name another --output.")
    trust = _trust(key, any_signer)
    with (
        file.open("rb") as opened,
        whole_file(output, "w", encoding="utf-8", newline="") as written,
    ):
        story = Story(Verifier(opened, trust), mask_for(file))
        (write_csv if format == "csv" else write_html)(story, written)
    signer = story.verifier.signer
    shown = {"file": str(output), "unreadable": story.unreadable} | _signer_facts(signer, trust)
    lines = [f"Wrote {output}, from an export signed by {signer}, {trust.description}."]
    for source, why in story.unreadable.items():
        lines.append(f"{source} was replayed only in part. {why}")
    show(as_json, shown, "\n".join(lines))


@app.command("key")
def show_key(as_json: Json = False) -> None:
    """Print this installation's fingerprint, for others to pin."""
    found = Client.connect().get("/audit/key", api.KeyView)
    show(as_json, found, found.fingerprint)


@app.command()
def statement(run: RunId, as_json: Json = False) -> None:
    """Print the signed in-toto statement of a Run's promotion. The output is always JSON."""
    show(True, Client.connect().get(f"/runs/{run}/statement", api.Dsse), "")


@app.command("verify-commit")
def verify_commit(
    project: Annotated[str, typer.Option("--project", "-p", help="The project's name.")],
    target: Annotated[str, typer.Option(help="The branch that the commit is for.")],
    commit: Annotated[str, typer.Argument(help="In the repository here.")] = "HEAD",
    key: Key = None,
    any_signer: AnySigner = False,
    statement: OfflineSource = None,
    export: OfflineSource = None,
    allow_unchecked: Annotated[
        bool, typer.Option("--allow-unchecked", help="Accept a tree on which no check ran.")
    ] = False,
    allow_autopilot: Annotated[
        bool, typer.Option("--allow-autopilot", help="Accept a tree that no person approved.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Fail unless the commit's tree was checked and approved in Signoff."""
    from schemas.audit.signing import Dsse
    from signoff.audit import commits

    wanted = commits.candidate(commit, project, target)
    tree, trust = wanted.tree, _trust(key, any_signer)
    found = commits.in_statement(statement, trust) if statement else []
    found += commits.in_export(export, trust, tree) if export else []
    if not (statement or export):
        served = Client.connect().first_page(f"/audit/statements/{tree}", api.Dsse)
        found = [commits.verified(Dsse.model_validate(each), trust) for each in served]
    waivers = {"unchecked": allow_unchecked, "autopilot": allow_autopilot}
    signer, promotion = commits.first_acceptable(found, wanted, **waivers)
    approvers = ", ".join(dict.fromkeys(each.by.shown for each in promotion.approvers if each.by))
    checks = ", ".join(each.name for each in promotion.checks) or "none"
    text = f"The tree {tree[:7]} of {promotion.task} was approved by {approvers}."
    text += f" Checks passed: {checks}."
    shown = promotion.model_dump(mode="json") | _signer_facts(signer, trust)
    show(as_json, shown, f"{text}\nSigned by {signer}, {trust.description}.")


def _trust(key: str | None, any_signer: bool) -> "Trust":
    from signoff.audit.signers import Trust

    return Trust.of(key, any_signer, Home.current())


def _signer_facts(signer: str, trust: "Trust") -> dict[str, object]:
    return {"signer": signer, "trust": trust.basis, "pinned": trust.basis == "pinned"}
