"""The released Signoff, and a home that it has filled with Runs in every status."""

import subprocess
from types import SimpleNamespace

import pytest

from tests.network.site import DOWNLOAD
from tests.rig import flows
from tests.rig.installing import CHECKOUT, install
from tests.rig.people import teammate
from tests.rig.product import Run, script

RELEASED = "129bffa"
COMMITS = "write({0!r}, {0!r}); os.system('git add . && git commit -qm \"By the agent\"')"
"""A script that commits one file, given its name."""
STATUSES = {
    "pending": "pending",
    "running": "running",
    "asking": "needs_input",
    "reviewed": "needs_input",
    "waiting": "waiting",
    "published": "waiting",
    "held": "human_working",
    "approved": "review",
    "merged_by_task": "review",
    "merged_by_project": "review",
    "crashed": "crashed",
    "done": "done",
    "stopped": "stopped",
    "failed": "failed",
    "abandoned": "abandoned",
}
"""Of each Run that `fill` leaves, by its name. Each writes a file of that name."""


def released_source(folder, checkout=CHECKOUT):
    archive = folder / "released.tar.gz"
    command = ["git", "archive", "--prefix=signoff/", "--output", archive, RELEASED]
    if subprocess.run(command, cwd=checkout, capture_output=True).returncode:
        pytest.fail(
            f"The upgrade drill installs the released commit {RELEASED}, which {checkout} lacks. "
            "In a shallow clone, run `git fetch --unshallow`. Otherwise make a full `git clone`.",
            pytrace=False,
        )
    return archive


def fill(product):
    """Installs the release and uses it. Gives the Runs by name, with all else that it made."""
    install(product, released_source(product.folder))
    product.start()
    repository = product.repository({".gitignore": "built\n"})
    repository.git("switch", "--create", "private")
    repository.commit({"plan": "unpushedplan"})
    repository.git("switch", "main")
    repository.git("clone", "--bare", "--single-branch", ".", remote := product.folder / "remote")
    repository.git("remote", "add", "origin", remote)
    project, merging = (
        product.project(repository, setup="touch built", test="test -f built") for _ in range(2)
    )
    product.change(project, allow_autopilot=True)  # It also stores a method that nobody chose.
    for method in ("squash", "merge"):  # The release stores a choice only if it is a change.
        product.change(merging, promotion=method)
    downloading = product.project(repository, test=DOWNLOAD.format("index.test"), mode="hands-off")
    go = product.board / "go"

    def launch(name, code="", into=project, **choices):
        return product.launch(f"{COMMITS.format(name)}\n{code}", into, title=name, **choices)

    def launch_flow(name, *nodes):
        first = flows.agent("work", f"write({name!r})", nodes[0]["id"])
        return flows.launch(product, first, *nodes, flows.human("review"), project=project)

    runs = SimpleNamespace(done=launch("done").approve().promote())
    runs.running = launch("running", f"until({str(go)!r})")
    runs.asking = launch("asking", "if ask('deploy') == 'allow': write('deployed')")
    runs.crashed = launch("crashed", f"os.path.exists({str(go)!r}) or os._exit(1)")
    runs.reviewed = launch("reviewed", "if 'Once more' in prompt: write('reworked')")
    runs.approved, runs.held = launch("approved"), launch("held")
    runs.stopped = launch("stopped", "write('loose', 'stoppedwork')")
    runs.abandoned = launch("abandoned")
    runs.merged_by_task = launch("merged_by_task", promotion="merge")
    runs.merged_by_project = launch("merged_by_project", into=merging)
    runs.published = launch("published", promotion="push")
    signal = flows.node("pause", "wait", "review", on={"kind": "signal", "name": "go"})
    runs.waiting, runs.failed = launch_flow("waiting", signal), launch_flow("failed", signal)
    blocker, blocked = (
        product.post(f"/projects/{project}/tasks", title=name, prompt=script(f"write({name!r})"))
        for name in ("blocker", "pending")
    )
    product.post(f"/tasks/{blocked['id']}/relations", kind="depends_on", task_id=blocker["id"])
    runs.pending = Run(product, product.post(f"/tasks/{blocked['id']}/runs")["id"])

    for run in (runs.approved, runs.merged_by_task, runs.merged_by_project, runs.published):
        run.approve()
    for run in (runs.reviewed, runs.held, runs.stopped, runs.abandoned):
        run.request("review")
    product.post(f"/runs/{runs.published.id}/promote")
    product.post(f"/runs/{runs.stopped.id}/stop")
    product.post(f"/tasks/{runs.abandoned['task_id']}/abandon", reason="Not needed")
    product.post(f"/runs/{runs.failed.reaches('waiting').id}/signals", name="go", outcome="failure")
    _work_by_hand(runs.held.take_over())
    for name, status in STATUSES.items():
        getattr(runs, name).reaches(status)

    return SimpleNamespace(
        product=product,
        repository=repository,
        remote=remote,
        project=project,
        merging=merging,
        downloading=downloading,
        blocker=blocker["id"],
        go=go,
        runs=runs,
        permission=runs.asking.request(),
        member=teammate(product, "member", project),
        whole_token=product.cli("token", "create", "whole", "--json")["token"],
        read_token=product.cli("token", "create", "reader", "--scope", "read", "--json")["token"],
    )


def _work_by_hand(worktree):
    worktree.commit({"by-hand": "committed\n"})
    worktree.write({"stashed": "put aside\n"})
    worktree.git("stash", "--include-untracked")
    worktree.write({"half-done": "not committed\n"})
