"""Working on a Run by hand: in its own worktree, or in a clone on another machine."""

from base64 import b64decode, b64encode
from pathlib import Path
from typing import Annotated, Any

import typer

from domain.refusals import Invalid, Refusal
from signoff.cli.choices import RunId
from signoff.cli.follow import wait_until
from signoff.cli.output import Json, progress, show
from signoff.client import Client

app = typer.Typer()
PACK_BYTES_MAX = 45 * 2**20


@app.command()
def takeover(run: RunId, as_json: Json = False) -> None:
    """Claim a Run's worktree, to change it by hand on Signoff's machine."""
    found = _claim(Client.connect(), run)
    text = f"It is yours. Commit on {found['branch']} in\n  {found['worktree']}\n"
    show(as_json, found, f"{text}and then run `signoff return {found['id'][:8]}`.")


@app.command()
def checkout(
    run: RunId,
    folder: Annotated[Path | None, typer.Argument(help="A new one, for the clone.")] = None,
    as_json: Json = False,
) -> None:
    """Take a Run over in a new clone on this machine. Of an ended Run, only fetch the work."""
    from runtime.host.git.command import try_git

    client, here = Client.connect(), Path.cwd()
    found, top = (
        client.get(f"/runs/{run}"),
        try_git(here, "rev-parse", "--show-toplevel", as_user=True),
    )
    name = found["branch"].removeprefix("signoff/")
    folder = (folder or (Path(top).parent if top else here) / name).absolute()
    if folder.exists() and any(folder.iterdir()):
        raise Invalid("folder_exists", f"{folder} is not empty. Name another folder.")
    if not found["ended_at"]:
        found = _claim(client, found["id"])
    has_base = (
        top and try_git(here, "cat-file", "-e", f"{found['base']}^{{commit}}", as_user=True) == ""
    )
    progress("Fetching the Run's commits…")
    sent = client.get(f"/runs/{found['id']}/commits", have=found["base"] if has_base else None)
    folder.mkdir(parents=True, exist_ok=True)
    _clone(folder, found, sent, top if has_base else None)
    then = "" if found["ended_at"] else "\nCommit there, and then run `signoff return` in it."
    show(as_json, found | {"folder": str(folder)}, f"{found['branch']} is in\n  {folder}{then}")


@app.command("return")
def give_back(
    run: Annotated[str | None, typer.Argument(help="By default, this folder's Run.")] = None,
    as_json: Json = False,
) -> None:
    """Hand a Run back, with your commits. They are checked, and then reviewed."""
    from runtime.host.git.command import try_git

    client = Client.connect()
    own, start = (
        try_git(Path.cwd(), "config", f"signoff.{key}", as_user=True) for key in ("run", "start")
    )
    if not (run or own):
        raise Invalid(
            "run_missing", "This folder is no Run's. Name the Run, or go to its checkout."
        )
    id = client.get(f"/runs/{run or own}")["id"]
    client.post(f"/runs/{id}/return", commits=_commits(start) if start and own == id else None)
    found = wait_until(client, id, lambda run: not (run["takeover"] or {}).get("returning"))
    if found["takeover"]:
        raise Refusal(found["problem"]["code"], found["problem"]["message"])
    show(as_json, found, f"Returned: edit no further. Follow it with `signoff watch {id[:8]}`.")


@app.command()
def release(run: RunId, as_json: Json = False) -> None:
    """End somebody's takeover. What they left in the worktree stays, and is checked."""
    show(as_json, Client.connect().post(f"/runs/{run}/release"), "Released.")


def _claim(client: Client, run: str) -> Any:
    id = client.post(f"/runs/{run}/takeover")["id"]
    found = wait_until(client, id, lambda run: not run["takeover"] or run["takeover"]["commit"])
    if not found["takeover"]:
        raise Refusal(
            "cannot_take_over", (found["problem"] or {}).get("message", "It was released.")
        )
    return found


def _clone(folder: Path, run: Any, sent: Any, lender: str | None) -> None:
    from runtime.host.git.command import git

    def do(*arguments: str, stdin: bytes | None = None) -> None:
        git(folder, *arguments, as_user=True, stdin=stdin)

    head = sent["commits"]["head"]
    do("init", f"--initial-branch={run['branch']}")
    if lender:
        do("fetch", "--no-tags", "--update-shallow", "--", lender, run["base"])
    elif sent["shallow"]:
        (folder / ".git/shallow").write_text("\n".join([*sent["shallow"], ""]))
    do("index-pack", "--stdin", stdin=b64decode(sent["commits"]["pack"]["body"], "-_"))
    for branch, commit in sent["branches"].items():
        do("update-ref", f"refs/remotes/origin/{branch}", commit)
    do("reset", "--hard", head)
    do("config", "signoff.run", run["id"])
    do("config", "signoff.start", head)


def _commits(start: str) -> dict[str, Any]:
    from runtime.host.git.command import git, git_bytes

    here = Path.cwd()
    if dirty := git(here, "status", "--porcelain", "--untracked-files=normal", as_user=True):
        advice = f"There are uncommitted changes. Commit or remove them:\n{dirty:.2000}"
        raise Refusal("worktree_dirty", advice)
    head = git(here, "rev-parse", "HEAD", as_user=True)
    wanted = f"{head}\n^{start}\n".encode()
    pack = git_bytes(here, "pack-objects", "-q", "--revs", "--stdout", as_user=True, stdin=wanted)
    if len(pack) > PACK_BYTES_MAX:
        raise Invalid("too_large", "Your commits take more than 45 MiB. Leave the large files out.")
    return {"head": head, "pack": {"body": b64encode(pack).decode()}}
