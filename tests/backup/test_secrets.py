"""A Run copies a different marker out of each kind of secret, and every place is searched."""

import json
import subprocess
from base64 import b64encode
from secrets import token_hex
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from domain.values import digest
from tests.rig import readings
from tests.rig.people import holding
from tests.rig.product import Product, Run, eventually
from tests.rig.receiver import Web, receiving
from tests.rig.repository import Repository

pytestmark = pytest.mark.drill
NOT_COPIED = ["checks", "channel"]
"""No agent is given these."""
KINDS = (*NOT_COPIED, "runner", "asked", "provided", "setup", "revoked", "env", "yaml", "sign_in")
FLOW = """
    schemaVersion: 1
    name: copies
    nodes:
      - id: code
        type: ai_coding
        action: { prompt: "{{ task.prompt }}" }
        output: { produces: [{ id: notes, kind: generic_file, path: notes.txt }] }
        transitions: { success: check }
      - id: check
        type: check
        action: { command: 'echo "$CHECKS"; cat notes.txt || true' }
        transitions: { success: review }
      - id: review
        type: human
        finish: { human: { decisions: [approve, rework] } }
        transitions: { approve: done, rework: code }
        rework: { allowedTargets: [code], maxLoops: 3 }
"""
COPIES = """
    import base64
    if not Path('notes.txt').exists():
        values = [os.environ['API_KEY'], Path('built').read_text(), Path('.env').read_text()]
        values += [Path('local.yaml').read_text(), Path.home().joinpath('auth.json').read_text()]
        for name in ('ASKED', 'REVOKED', 'PROVIDED'):
            told = tool('request_secret', name=name, purpose='To copy it')
            values.append(Path(re.search(r'file (\\S+)\\.', told)[1]).read_text())
        text, key = '\\n'.join(values), values[0]
        write('early.txt', text); write(f'named-{key}/file')
        subprocess.run(['git', 'add', '.']); subprocess.run(['git', 'commit', '-qm', text])
        for value in (each.strip() for each in values[2:5]):
            write(f'early/{value}'); subprocess.run(['git', 'add', '.'])
            subprocess.run(['git', 'commit', '-qm', value, '--author', f'{value} <a@b.test>'])
        subprocess.run(['git', 'rm', '-qr', 'early.txt', 'early', f'named-{key}'])
        write('notes.txt', text); write('feature.txt')
        write('encoded.txt', base64.b64encode(key.encode()).decode() + ' ' + key.encode().hex())
        subprocess.run(['cp', '.env', 'env.example'])
        say(text); print(text, file=sys.stderr); ask(f'echo {key}')
"""
EVERY_OBJECT = "git cat-file --batch-all-objects --batch"


def unpacked(backup, folder):
    """Each member, with the bytes in tables decoded and the objects in git packs inflated."""
    found = {}
    with ZipFile(backup) as archive:
        for name in archive.namelist():
            body = found[name] = archive.read(name)
            if name.startswith("tables/"):
                fields = (each for each in body.split() if each.startswith(b"\\\\x"))
                found[name] += b"".join(bytes.fromhex(each[3:].decode()) for each in fields)
            if name.endswith("/pack"):
                (place := folder / token_hex(8)).mkdir()
                commands = f"git init -q --bare && git index-pack --stdin && {EVERY_OBJECT}"
                found[name] = subprocess.run(
                    commands, shell=True, cwd=place, input=body, capture_output=True, check=True
                ).stdout
    return found


def all_that_is_read(person, run):
    """Every page, API reply, file view and artifact about the Run, and an export."""
    project, events = run["project_id"], person.events(f"run/{run.id}")
    evidence = [each["id"] for each in run["evidence"]]
    ids = {"projects": [project], "tasks": [run["task_id"]], "runs": [run.id], "evidence": evidence}
    ids["requests"] = {each["data"]["request"] for each in events if "request" in each["data"]}
    found = readings.replies(person, **ids) | readings.pages(person, "/inbox", f"/runs/{run.id}")
    for path in ("notes.txt", "env.example", "encoded.txt"):
        found[path] = json.dumps(person.get(f"/runs/{run.id}/lines", path=path))
    return found | {"export": readings.export(person, "/audit")}


@pytest.fixture(scope="module")
def old():
    markers = {kind: f"{kind}-{token_hex(12)}" for kind in KINDS}
    with Product() as product, receiving(Web) as hook:
        product.start()
        product.add_runner(
            "keyed", secrets={"API_KEY": markers["runner"]}, shared_files=["auth.json"]
        )
        (shared := product.home.path / "host/runners/keyed/shared").mkdir(parents=True)
        (shared / "auth.json").write_text(json.dumps({"access_token": markers["sign_in"]}))
        repository = product.repository({".gitignore": ".env\nlocal.yaml\nbuilt\n"})
        repository.write({".env": f"TOKEN={markers['env']}\n"})
        repository.write({"local.yaml": f"password: {markers['yaml']}\n"})
        setup = {"setup": 'echo "$SETUP" | tee built', "copy_in": [".env", "local.yaml"]}
        project = product.project(repository, FLOW, **setup)
        uses = {"asked": "agents", "revoked": "agents", "setup": "setup", "checks": "checks"}
        for kind, use in uses.items():
            stored = {"name": kind.upper(), "value": markers[kind], f"for_{use}": True}
            product.post(f"/projects/{project}/secrets", **stored)
        address = f"http://{hook.address}/{markers['channel']}"
        product.post("/channels", name="hook", type="webhook", url=address, window_seconds=0)
        product.post("/channels/hook/pick")
        run = product.launch(COPIES, project, runner="keyed")
        run.request("secret").answer("provide", text=markers["provided"])
        run.request().answer("allow")
        run.approve()
        product.cli("secret", "revoke", "REVOKED", "-p", project)
        key = markers["runner"].encode()
        values = [*markers.values(), key.hex(), b64encode(key).decode()]
        bare, whole = product.folder / "bare.zip", product.folder / "whole.zip"
        yield SimpleNamespace(**locals())


def test_no_marker_is_in_any_page_reply_log_export_keyless_backup_or_other_run(old):
    product, run = old.product, old.run
    copied = (run.worktree / "notes.txt").read_text()
    assert [kind for kind in KINDS if old.markers[kind] not in copied] == NOT_COPIED
    assert "[secret CHECKS]" in "".join(run.transcript("output"))
    assert run.do("promote").json()["code"] == "secret_in_commit"

    token = product.post("/tokens", name="reader", scopes=["read"])["token"]
    places = all_that_is_read(reader := holding(product, token), run)
    assert len(places) > 40 and "[secret TOKEN of .env]" in places["env.example"]
    assert "[secret TOKEN of .env]" in places[f"/api/v1/runs/{run.id}/own-commits"]
    assert reader.http.get(f"/runs/{run.id}/commits").status_code == 403
    places |= {
        f"{name} for the owner": body for name, body in all_that_is_read(product, run).items()
    }
    places |= {name: product.log(name) for name in ("server", "host")}

    places["notifications"] = b"".join(each.body for each in eventually(lambda: old.hook.received))

    looks = f"write('notes.txt'); os.system('{EVERY_OBJECT} >{product.board}/objects')"
    product.launch(looks, old.project, runner="puppet").request("review")
    places["another Run"] = (product.board / "objects").read_bytes()
    assert b"local.yaml" in places["another Run"]

    assert "are left out" in product.cli("backup", "--output", old.bare)
    places |= unpacked(old.bare, product.folder)
    assert readings.holders(places, *old.values) == []

    product.cli("backup", "--output", old.whole, "--keys")
    packs = {n: body for n, body in unpacked(old.whole, product.folder).items() if "/pack" in n}
    assert [each for each in old.values if not readings.holders(packs, each)] == [
        old.markers[kind] for kind in NOT_COPIED
    ]


def test_after_two_keyless_restores_it_is_masked_and_refused_until_it_is_taken_out(old):
    old.product.cli("backup", "--output", old.bare)
    with Product() as between, Product() as new:
        between.cli("restore", old.bare)
        between.cli("backup", "--output", again := between.folder / "again.zip")
        new.cli("restore", again)
        new.up()
        run = Run(new, old.run.id)
        places = all_that_is_read(new, run)
        assert readings.holders(places, *old.values, "left-out-of-backup") == []
        assert "[secret API_KEY" in places[f"/api/v1/runs/{run.id}/diff"]
        assert new.get(f"/runs/{run.id}/own-commits")["total"] == 4
        assert "The secret" in new.refused("promote", run.id)
        assert run["problem"]["code"] == "secret_in_commit"

        hands = run.take_over()
        hands.git("rm", "-q", "encoded.txt", "env.example")
        hands.commit({"notes.txt": "No secrets.\n"})
        new.cli("return", run.id)
        run.approve()
        new.cli("promote", run.id, "--promotion", "squash")
        assert "feature.txt" in old.repository.files()
        history = {"main": old.repository.git("log", "--all", "--patch")}
        assert readings.holders(history, *old.values, "left-out-of-backup") == []
        assert not new.bugs(), new.bugs()


def test_a_backup_names_what_it_cannot_leave_out_and_keeps_stashes_and_branches(old):
    product, typed, committed = old.product, token_hex(12), token_hex(12)
    project = product.project(product.repository({"config": f"{committed}\n"}))
    run = product.launch(f"open('config', 'a').write('more')  # {typed}", project)
    run.request("review")
    for name, value in {"TYPED": typed, "COMMITTED": committed}.items():
        product.post(f"/projects/{project}/secrets", name=name, value=value)
    hands = run.take_over()
    branch = hands.git("branch", "--show-current")
    hands.git("switch", "-c", "idea/one")
    hands.commit({"idea.txt": "mine\n"})
    hands.git("switch", branch)
    for name in ("older", "newer"):
        hands.write({name: name})
        hands.git("stash", "--include-untracked", "--message", name)
    assert "does: COMMITTED; TYPED. Guard it" in product.cli("backup", "--output", old.bare)

    with Product() as new:
        new.cli("restore", old.bare)
        new.up()
        run = Run(new, run.id)
        assert "# [secret TYPED" in new.get(f"/tasks/{run['task_id']}")["prompt"]
        run.wait(lambda: run["worktree"] and run["status"] == "human_working")
        hands = Repository(run.worktree)
        assert (hands.path / "config").read_text() == f"{committed}\nmore"
        assert "idea.txt" in hands.files("idea/one")
        assert [line.split()[-1] for line in hands.git("stash", "list").splitlines()] == [
            "newer",
            "older",
        ]
        hands.git("stash", "pop")
        assert (hands.path / "newer").exists()


def test_a_restore_finds_the_secrets_in_a_backup_in_the_first_format(old):
    """It has the git data as it was, and no keys. One with keys is stripped down to that."""
    old.product.cli("backup", "--output", old.whole, "--keys")
    with ZipFile(old.whole) as archive:
        bodies = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(bodies.pop("signoff-backup.json"))
    bodies = {n: body for n, body in bodies.items() if not n.startswith(("keys/", "host/"))}
    bodies["secrets.json"] = b"{}"
    manifest["source"]["with_keys"] = False
    manifest |= {"format": 1, "hashes": {name: digest(body) for name, body in bodies.items()}}
    with ZipFile(old.bare, "w") as archive:
        for name, body in (bodies | {"signoff-backup.json": json.dumps(manifest)}).items():
            archive.writestr(name, body)
    with Product() as new:
        assert "A backup from 0.1.0 holds" in new.cli("restore", old.bare)
        new.up()
        run = Run(new, old.run.id)
        places = all_that_is_read(new, run)
        assert readings.holders(places, *old.values) == []
        assert "[secret API_KEY" in places[f"/api/v1/runs/{run.id}/diff"]
