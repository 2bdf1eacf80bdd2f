"""A hog is ended with a request, and other Runs go on. Every hog here is small, and has an end."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.assistants.talking import add_librarian, talk
from tests.rig import flows
from tests.rig.people import teammate
from tests.rig.product import Product, eventually

MEMORY_MB, PROCESSES, DISK_MB, TMPFS_MB = 200, 40, 30, 200
LIMITS = {"run_memory_mb": MEMORY_MB, "run_processes": PROCESSES, "run_disk_mb": DISK_MB}
SETTINGS_OF = {
    "memory": "SIGNOFF_RUN_MEMORY_MB",
    "process": "SIGNOFF_RUN_PROCESSES",
    "disk": "SIGNOFF_RUN_DISK_MB",
}
HOGS = {
    "heap": ("memory", "held = b'x' * 300 * 2**20"),
    "shared memory": ("memory", "fill('/dev/shm/hog', 300)"),
    "memory file": ("memory", "fill(f'/proc/self/fd/{os.memfd_create(\"hog\")}', 300)"),
    "processes": ("process", "os.system('for n in $(seq 99); do (sleep 600 &); done')"),
    "fork bomb": ("process", "for _ in range(7): os.fork()"),
    "threads": (
        "process",
        "[threading.Thread(target=time.sleep, args=[600]).start() for _ in range(350)]",
    ),
    "/tmp": ("disk", "fill('/tmp/hog', 40)"),
    "home": ("disk", "fill(Path.home() / 'hog', 40)"),
    "cache": ("disk", "fill(os.environ['XDG_CACHE_HOME'] + '/hog', 40)"),
    "deleted": ("disk", "held = open('hog', 'w'); os.unlink('hog'); fill(held.fileno(), 40)"),
}
FILL = """
def fill(path, mb):
    with open(path, 'wb', closefd=not isinstance(path, int)) as file:
        for _ in range(mb):
            file.write(os.urandom(2**20))
"""


def hog(product, code, project=None, **choices):
    return product.launch(f"{FILL}write('work.txt')\n{code}", project, **choices)


def ended_for(run, limit, kind="budget"):
    request = run.request(kind)
    assert run["problem"]["code"] == f"{limit}_limit"
    assert SETTINGS_OF[limit] in run["problem"]["message"]
    eventually(lambda: not run.processes())
    return request


def megabytes(folder):
    return sum(each.lstat().st_size for each in folder.rglob("*")) / 2**20


@pytest.fixture(scope="module")
def product():
    with Product(**LIMITS) as limited:
        yield limited.start()
        assert not limited.bugs(), limited.bugs()


@pytest.fixture(scope="module")
def project(product):
    return product.project()


@pytest.mark.parametrize("name", HOGS)
def test_a_hog_is_ended_and_can_be_stopped(product, project, name):
    limit, code = HOGS[name]
    run = hog(product, f"{code}\ntime.sleep(600)", project)
    ended_for(run, limit).answer("stop")
    assert run["status"] == "stopped"


def test_a_run_within_its_limits_goes_on_and_shared_pages_count_once(product, project):
    run = hog(
        product,
        "held = b'x' * 80 * 2**20; fill('/tmp/some', 15); os.link('/tmp/some', '/tmp/same')\n"
        "os.link('/tmp/some', '/tmp/again'); open('/tmp/sparse', 'w').truncate(2**27)\n"
        "[os.fork() or time.sleep(600) for _ in range(10)]; ask('deploy')",
        project,
    )
    request = run.request()
    # Every live Run is measured while this one is, since the machine's use grows by as much.
    ended_for(hog(product, f"{HOGS['heap'][1]}; time.sleep(600)", project), "memory")
    agent = run.agent()
    assert agent.nice() > os.nice(0)
    assert int(Path(f"/proc/{agent.pid}/oom_score_adj").read_text()) >= 900
    request.answer("allow")
    run.request("review")


def test_a_hog_outside_the_sandbox_is_ended_too(product, project):
    runner = product.add_runner("bare", sandbox=False)
    run = hog(product, f"{HOGS['processes'][1]}; time.sleep(600)", project, runner=runner)
    ended_for(run, "process")


def test_a_raised_limit_lets_the_run_go_on_while_another_is_answered_and_promoted(product):
    other = product.launch("ask('deploy'); write('other.txt')")
    asked = other.request()
    run = hog(product, f"{HOGS['heap'][1]}\nask('deploy') if restored else time.sleep(600)")
    request = ended_for(run, "memory")
    asked.answer("allow")
    other.approve().promote()
    for wrong in (MEMORY_MB, 400.5, 10**7):
        assert request.try_answer("raise", values={"limit": wrong}).status_code == 422
    request.answer("raise", values={"limit": 500})
    run.request().answer("allow")
    run.request("review")
    assert "over its memory limit of 200 MB" in run.transcript("prompt")[-1]


def test_a_check_that_ends_over_a_limit_has_not_failed(product):
    test = "head -c 40M /dev/zero >/tmp/hog"
    run = product.launch(project=product.project(test=test))
    request = ended_for(run, "disk")
    assert "failed" not in dict(run.evidence()).values()
    request.answer("raise", values={"limit": 100})
    run.approve().promote()


def test_a_set_up_and_its_trial_are_limited(product):
    project = product.project(setup="head -c 40M /dev/zero >hog")
    refused = product.http.post(f"/projects/{project}/trial").json()
    assert refused["code"] == "disk_limit" and "SIGNOFF_RUN_DISK_MB" in refused["detail"]
    run = product.launch(project=project)
    ended_for(run, "disk").answer("stop")


def test_the_librarian_is_limited(product, project):
    person, code = teammate(product, "member", project), f"{HOGS['heap'][1]}; time.sleep(600)"
    assert talk(person, code, add_librarian(product))["problem"]["code"] == "memory_limit"


def test_a_command_that_may_not_be_repeated_says_so(product):
    run = flows.launch(product, flows.command("build", "head -c 40M /dev/zero >/tmp/hog"))
    assert "may have partly run" in ended_for(run, "disk")["reason"]["message"]


@pytest.mark.parametrize("then", ["", "git add hog; git commit -qm hog"])
def test_the_store_gets_a_disk_hogs_edits_and_not_what_filled_the_disk(product, project, then):
    fills = f"fill('hog', 12); os.system({then!r}); fill('more', 20); time.sleep(600)"
    clears = "git reset -q $(git rev-list HEAD | tail -1); rm -f hog more"
    code = f"if not restored: {fills}\nos.system({clears!r})"
    run = hog(product, code, project)
    request = ended_for(run, "disk")
    [store] = (product.home.path / "host/stores").glob(f"*/{run.id}.git")
    listing = ["git", "-C", store, "ls-tree", "--name-only", run["tree"]]
    assert "work.txt" in subprocess.check_output(listing, text=True).split()
    request.answer("raise", values={"limit": 100})
    run.request("review")
    assert megabytes(store) < 5


def test_the_project_shows_the_limits_in_force(product, project):
    assert f"limits.local.disk_mb: {DISK_MB}" in product.cli("project", "show", "-p", project)
    page = product.http.get(f"{product.url}/projects/{project}/settings").text
    assert "200 MB of memory, 40 processes and 30 MB of disk" in page


@pytest.fixture
def small(own_product):
    """A product whose host has a small tmpfs, which is smaller than a Run's limit."""
    product = own_product(run_disk_mb=10 * TMPFS_MB)
    product.move_host_to_tmpfs(TMPFS_MB)
    return product


def as_the_host_sees(product, path):
    return Path(f"/proc/{product.process('host').pid}/root{path}")


def test_a_snapshot_that_cannot_fit_copies_nothing_and_says_what_to_do(small):
    run = hog(small, "restored or fill('large', 100)")
    request, worktree = run.request("escalation"), as_the_host_sees(small, run.worktree)
    assert run["problem"]["code"] == "disk_full"
    assert f"MB in {run.worktree}." in request["reason"]["message"]
    assert megabytes(worktree.with_name("git")) < 1
    (worktree / "large").unlink()
    request.answer("recover")
    run.approve().promote()


def test_the_doctor_and_a_restart_tell_of_settings_that_do_not_hold(own_product):
    product = own_product()
    file = product.home.path / "settings.env"
    assert "signoff down" not in product.try_cli("up", "--detach").stderr
    file.write_text("SIGNOFF_DISK_RESERVE_MB=9000000")
    assert "the earlier SIGNOFF_DISK_RESERVE_MB. " in product.try_cli("restart").stderr
    assert "less than its reserve of 9,000,000 MB" in product.try_cli("doctor").stdout
    file.write_text("SIGNOFF_RUN_PROCESSES=1")
    assert "line 1: SIGNOFF_RUN_PROCESSES" in product.try_cli("doctor").stdout
    file.unlink()


def test_a_run_that_writes_little_is_not_blamed_for_a_disk_that_something_else_fills(small):
    run = hog(small, "ask('deploy'); write('more.txt')")
    asked, folder = run.request(), as_the_host_sees(small, small.home.path / "host")
    with (folder / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(folder).free - 20 * 2**20)
    asked.answer("allow")
    run.approve().promote()
    run = hog(small, "fill('hog', 30); time.sleep(600)")
    ended_for(run, "disk", "escalation")


def test_a_hog_that_fills_the_disk_gives_the_reserve_back(small):
    other = small.launch("ask('deploy'); write('other.txt')")
    asked = other.request()
    for command in (
        f"dd if=/dev/zero of=hog bs=1M count={2 * TMPFS_MB}",
        f"for n in $(seq {TMPFS_MB // 4}); do fallocate -l 8M hog$n; done",
    ):
        run = hog(small, f"os.system({command!r}); time.sleep(600)")
        request = ended_for(run, "disk", "escalation")
        assert "deleted what it had just written: worktree/hog" in request["reason"]["message"]
        assert f"worktree, {run.worktree}, now holds" in request["reason"]["message"]
        request.answer("stop")
    asked.answer("allow")
    other.approve().promote()
