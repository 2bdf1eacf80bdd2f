"""One installation is backed up at work, and restored twice: without its keys, and with them."""

import json
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from types import SimpleNamespace
from zipfile import ZipFile

import psycopg
import pytest

from commands.ledger.migrations import MIGRATIONS
from runtime.backup.archive import MANIFEST
from signoff.home import Home
from signoff.restore import restore
from signoff.settings import database_url
from tests.rig.people import PASSWORD, holding, teammate
from tests.rig.product import Product, Request, Run, eventually
from tests.rig.receiver import Web, receiving
from tests.rig.repository import Repository

SECRETS = ("runner-key-81723", "project-key-51234", "dotenv-key-99812", "sign-in-key-77123")
WORKS_AND_ASKS = """
    if not restored:
        write('committed.txt')
        subprocess.run('git add . && git commit -qm Halfway', shell=True, check=True)
        write('draft.txt')
        write('forced.log')
        subprocess.run('git add --force forced.log', shell=True, check=True)
    if ask('deploy') == 'allow':
        write('deployed.txt')
"""


def stored(product, position):
    sql = "SELECT * FROM events WHERE notification_id <= %s ORDER BY notification_id"
    with product.database() as database:
        return database.execute(sql, [position]).fetchall()


def seen(product, project, runs):
    """The board, the inbox, and each Run's evidence graph, transcript and diff."""
    eventually(lambda: product.get("/health")["caught_up"])
    inbox = product.get("/inbox")["items"]
    views = [product.get(f"/runs/{run.id}") for run in runs]
    board = product.get(f"/projects/{project}/tasks")["items"]
    for task in board:
        del task["latest"]["usage"]["seconds"]  # Making a worktree again takes some.
    return {
        "board": board,
        "inbox": [each for each in inbox if each["run_id"] in {run.id for run in runs}],
        "graph": [(each["status"], each["nodes"], each["evidence"]) for each in views],
        "said": [Run(product, run.id).said for run in runs],
        "diffs": [product.get(f"/runs/{run.id}/diff") for run in runs],
    }


def contents(path):
    with ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.fixture(scope="module")
def old():
    with Product() as product, receiving(Web) as hook:
        product.start().add_runner("puppet", secrets={"API_KEY": SECRETS[0]})
        sign_in = product.home.path / "host/runners/puppet/shared/auth.json"
        sign_in.parent.mkdir(parents=True, exist_ok=True)
        sign_in.write_text(SECRETS[3])
        repository = product.repository({".gitignore": ".env\nbuilt\n*.log\n"})
        repository.write({".env": f"TOKEN={SECRETS[2]}\n"})
        setup = {"setup": "touch built", "test": "test -f built -a -f .env", "copy_in": [".env"]}
        quiet, busy = (product.project(repository, **setup) for _ in range(2))
        product.post(f"/projects/{quiet}/secrets", name="DEPLOY_KEY", value=SECRETS[1])
        person = teammate(product, "member", quiet)

        waiting = product.launch("say('I am done'); write('waited.txt')", quiet)
        held, stopped = (product.launch(project=quiet) for _ in range(2))
        working, landing = product.launch(WORKS_AND_ASKS, busy), product.launch(project=busy)
        for run in (waiting, held, stopped):
            run.request("review")
        hands = held.take_over()
        hands.commit({"by-hand.txt": "mine\n"})
        hands.write({"half-done.txt": "mine too\n", "notes.log": "ignored\n"})
        stopped.do("stop")
        stopped.reaches("stopped")
        landing.approve()
        permission = working.request()
        unanswered = product.launch("ask('migrate')", busy)
        unanswered.request()
        blocker, blocked = (
            product.post(f"/projects/{busy}/tasks", title=title)["id"] for title in "ab"
        )
        product.post(f"/tasks/{blocker}/relations", kind="blocks", task_id=blocked)
        pending = product.post(f"/tasks/{blocked}/runs")["id"]

        hook.statuses["/"] = 500
        product.post(
            "/channels",
            name="hook",
            type="webhook",
            url=f"http://{hook.address}/",
            window_seconds=0,
        )
        product.post("/channels/hook/pick")
        owed = product.launch(project=busy)
        owed_request = owed.request("review")
        eventually(lambda: hook.received)
        later, soon = owed["task_id"], datetime.now(UTC) + timedelta(seconds=2)
        product.post(f"/tasks/{later}/schedule", at=soon.isoformat())
        eventually(lambda: product.get(f"/tasks/{later}")["schedule"]["intent"])
        before = seen(product, quiet, [waiting, held, stopped])

        bare, whole = product.folder / "bare.zip", product.folder / "whole.zip"
        index = (working.worktree / ".git/index").read_bytes()
        with product.frozen("host"):
            permission.answer("allow", remember="conversation").reaches("saved")
            assert landing.do("promote").is_success
            with product.frozen("server"):
                taken = product.cli("backup", "--output", bare, "--json")
                product.cli("backup", "--output", whole, "--keys")
            assert (working.worktree / ".git/index").read_bytes() == index
        permission.reaches("delivered")
        working.request("review")
        landing.reaches("done")
        product.cli("notify", "remove", "hook")
        hook.statuses.clear()
        hook.received.clear()
        key = product.get("/audit/key")
        events = stored(product, taken["position"])
        yield SimpleNamespace(**locals())


def new_database(old, name):
    with old.product.database() as database:
        database.execute(f"CREATE DATABASE {name}")
    return database_url(old.product.home.addresses()).replace("/postgres?", f"/{name}?")


def rewritten(old, *, members=None, rehash=True, **changes):
    """A copy of the backup with other members, or other fields in its manifest."""
    with ZipFile(old.bare) as archive:
        bodies = {name: archive.read(name) for name in archive.namelist()} | (members or {})
    manifest = json.loads(bodies.pop(MANIFEST)) | changes
    if rehash:
        manifest["hashes"] = {name: sha256(body).hexdigest() for name, body in bodies.items()}
    with ZipFile(path := old.product.folder / "rewritten.zip", "w") as archive:
        for name, body in (bodies | {MANIFEST: json.dumps(manifest)}).items():
            archive.writestr(name, body)
    return path


def refusal(product, path):
    done = product.try_cli("restore", path, "--json")
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout)["code"]


def test_secrets_are_in_the_file_only_on_request(old):
    assert {path.stat().st_mode & 0o777 for path in (old.bare, old.whole)} == {0o600}
    assert old.taken["not_captured"] == {}
    bare, whole = contents(old.bare), contents(old.whole)
    for secret in (*SECRETS, *map(old.product.home.read_key, ("secrets", "signing"))):
        assert secret.encode() in whole and secret.encode() not in bare


def test_a_restore_has_the_same_board_inbox_and_evidence_and_finishes_what_was_waiting(old):
    with Product() as new:
        done = new.cli("restore", old.bare, "--json")
        assert [each["what"].split(" of ")[0] for each in done["missing"]] == [
            "API_KEY", "any sign-in", "DEPLOY_KEY", "the channel hook"
        ]  # fmt: skip
        assert set(done["cut_off"]) == {
            old.working.id, old.landing.id, old.unanswered.id, old.pending
        }  # fmt: skip
        new.up()
        waiting, held, stopped, working, landing = (
            Run(new, run.id)
            for run in (old.waiting, old.held, old.stopped, old.working, old.landing)
        )
        held.wait(lambda: held["worktree"] and held["status"] == "human_working")
        assert stored(new, done["position"]) == old.events
        assert seen(new, old.quiet, [waiting, held, stopped]) == old.before
        assert new.home.addresses().ledger != old.product.home.addresses().ledger
        assert new.get("/audit/key") != old.key

        token = old.person.http.headers["Authorization"].removeprefix("Bearer ")
        assert holding(new, token).http.get("/me").status_code == 401
        assert new.post("/signin/password", name=old.person.name, password=PASSWORD, token_name="t")
        assert new.get(f"/tasks/{old.later}")["schedule"] is None
        assert (landing["status"], landing["problem"]["code"]) == ("review", "restored")
        landed = old.repository.git("rev-parse", "main")
        assert landing.promote()["promoted_commit"] == landed

        pending, unanswered = Run(new, old.pending), Run(new, old.unanswered.id)
        for run in (pending, unanswered):
            assert run["status"] == "crashed" and run.do("recover").is_success
        assert pending["status"] == "pending" and unanswered.request()["may_have_run"]

        void = Request(new, old.permission.id)
        assert (working["status"], void["state"]) == ("crashed", "outcome_unknown")
        assert new.http.post(f"/requests/{void.id}/retry").status_code == 410
        assert working.do("recover").is_success
        again = working.request()
        assert again["may_have_run"] and working.worktree.is_relative_to(new.home.path)
        work = Repository(working.worktree)
        assert work.git("log", "-1", "--format=%s") == "Halfway"
        assert work.git("status", "--short").split() == ["A", "forced.log", "??", "draft.txt"]
        again.answer("allow")
        working.request("review")

        hands = Repository(held.worktree)
        assert hands.git("status", "--short") == "?? half-done.txt"
        assert "by-hand.txt" in hands.files("HEAD") and not (hands.path / "notes.log").exists()
        hands.commit({})
        new.cli("return", held.id)
        held.request("review")

        new.cli("checkout", stopped.id, clone := new.folder / "clone")
        assert (clone / "new.txt").exists()
        relaunched = new.post(f"/runs/{stopped.id}/relaunch")
        Run(new, relaunched["id"]).request("review")

        assert waiting.ask("say(open('waited.txt').read())")["answer"].strip() == "changed"
        assert {state for _, state in waiting.evidence()} == {"current"}
        waiting.approve().promote()
        assert "waited.txt" in old.repository.files()
        new.cli("audit", "export", "--output", export := new.folder / "export.jsonl")
        new.cli("audit", "verify", export)
        assert len([e for e in new.events("installation/this") if "restored" in e["type"]]) == 1
        assert not new.bugs(), new.bugs()

        new.cli("down")
        assert new.cli("backup", "--json")["position"] > done["position"]
        assert not any(new.status()["processes"].values())


def test_with_its_keys_it_lacks_nothing_in_an_outside_database_and_repeats_no_message(old):
    (old.repository.path / ".env").rename(aside := old.product.folder / "env")
    with Product(database_url=new_database(old, "outside")) as new:
        assert new.cli("restore", old.whole, "--json")["missing"] == []
        new.up()
        assert new.get("/audit/key") == old.key
        sign_in = new.home.path / old.sign_in.relative_to(old.product.home.path)
        assert sign_in.read_text() == SECRETS[3]
        held = Run(new, old.held.id)
        held.wait(lambda: held["worktree"])
        assert SECRETS[2] in (held.worktree / ".env").read_text()
        assert (held.worktree / "notes.log").exists()
        aside.rename(old.repository.path / ".env")
        new.launch("assert os.environ['API_KEY']; write('a')", old.busy).request("review")
        eventually(lambda: old.hook.received and not new.get("/channels")["items"][0]["waiting"])
        told = b"".join(each.body for each in old.hook.received)
        assert old.owed_request.id.encode() not in told and old.owed.id.encode() not in told


def test_an_older_backup_goes_through_the_later_migrations(old, monkeypatch, tmp_path):
    later = "ALTER TABLE transcripts RENAME text TO words"
    monkeypatch.setenv("SIGNOFF_DATABASE_URL", url := new_database(old, "older"))
    MIGRATIONS.append(later)
    try:
        restore(Home(tmp_path / "home"), old.bare, print)
    finally:
        MIGRATIONS.remove(later)
    with psycopg.connect(url) as database:
        assert ("I am done",) in database.execute("SELECT words FROM transcripts").fetchall()


def test_a_file_that_cannot_be_trusted_is_refused_and_leaves_no_home(old):
    with Product() as new:
        whole, file = old.bare.read_bytes(), new.folder / "file"
        flipped = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
        for body, code in [
            (whole[: len(whole) // 2], "backup_damaged"),
            (flipped, "backup_damaged"),
            (b"{}", "not_a_backup"),
            (b"PK\5\6" + bytes(18), "not_a_backup"),
        ]:
            file.write_bytes(body)
            assert refusal(new, file) == code
        for how, code in [
            ({"members": {"tables/blobs": b""}, "rehash": False}, "backup_damaged"),
            ({"members": {"host/runners/../../../out": b""}}, "backup_unsafe"),
            ({"members": {str(new.folder / "out"): b""}}, "backup_unsafe"),
            ({"format": 99}, "backup_newer"),
            ({"tables": {"ledger_format": len(MIGRATIONS) + 1}}, "backup_newer"),
        ]:
            assert refusal(new, rewritten(old, **how)) == code
        assert "no installation" in new.refused("backup")
        assert {each.name for each in new.folder.iterdir()} == {"board", "file"}


def test_only_an_empty_home_and_database_are_filled_and_a_failure_leaves_them_so(old):
    assert refusal(old.product, old.bare) == "home_not_empty"
    with Product(database_url=database_url(old.product.home.addresses())) as new:
        assert refusal(new, old.bare) == "database_not_empty"
        assert stored(old.product, old.taken["position"]) == old.events
        new.env["SIGNOFF_DATABASE_URL"] = new_database(old, "twice")
        broken = rewritten(old, members={"tables/transcripts": b"nonsense\n"})
        assert refusal(new, broken) == "database_failed"
        assert not new.home.path.exists()
        assert "signs with a new key" in new.cli("restore", old.bare)
        new.home.restoring.touch()
        assert "is not done" in new.refused("up", "--detach")
