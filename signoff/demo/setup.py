"""Puts the demo into a running installation. Doing it again repeats nothing."""

import shutil
import sys
from pathlib import Path

from runtime.host.git.running import git
from signoff.client import Client
from signoff.home import Home

HERE = Path(__file__).parent
RUNNER = "scripted"
TITLE = "Fix the failing test: a split bill loses cents"
PROMPT = (
    "`split` drops the remainder, so the shares do not add up to the bill. Make the tests pass."
)
AUTHOR = ("-c", "user.name=Signoff demo", "-c", "user.email=demo@localhost")


def set_up_demo(client: Client, home: Home) -> Path:
    sample = home.path / "sample"
    if not sample.exists():
        _create_sample(sample)
    command = [sys.executable, "-E", "-P", str(HERE / "agent.py")]
    mounts = [path for path in sys.path if path.endswith("-packages")]
    client.post(
        "/runners", config={"name": RUNNER, "command": command, "scripted": True, "mounts": mounts}
    )
    projects = (p for p in client.get("/projects")["items"] if p["repository"] == str(sample))
    project = next(projects, None) or client.post(
        "/projects", name="sample", repository=str(sample), runner=RUNNER
    )
    tasks = f"/projects/{project['id']}/tasks"
    if not client.get(tasks)["items"]:
        client.post(tasks, title=TITLE, prompt=PROMPT, launch=True)
    return sample


def _create_sample(sample: Path) -> None:
    draft = sample.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    for template in (HERE / "sample").iterdir():
        name = template.name.removesuffix(".txt").replace("dot-", ".")
        (draft / name).write_text(template.read_text())
    git(draft, "init", "--initial-branch=main")
    git(draft, "add", "--all")
    git(draft, *AUTHOR, "commit", "--message=Split a bill between people")
    draft.rename(sample)
