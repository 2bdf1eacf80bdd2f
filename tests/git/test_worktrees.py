import asyncio
import json
import re
import shutil
import sqlite3
from base64 import b64decode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from domain.project import Setup
from runtime.host.backpressure import Backpressure
from runtime.host.context import HostContext
from runtime.host.jobs import Jobs
from runtime.host.journal import Journal
from schemas.host.branches import Upstream
from schemas.host.orders import JobId, Perform, Prepare
from tests.rig.flows import agent, body, launch, produces
from tests.rig.repository import Repository

NAMES = ["café.txt", "-dash", "tab\there", 'quo"te', "new\nline"]


def test_titles_are_kept_as_typed_and_give_distinct_branches(product):
    project = product.project()
    titles = ["修复 登录", "--help", "a..b.lock", "x" * 300, "same", "same"]
    runs = [product.launch(project=project, title=title) for title in titles]
    for run in runs:
        run.request("review")
        assert Repository(run.worktree).git("branch", "--show-current") == run["branch"]
    assert [run["title"] for run in runs] == titles
    assert len({run["branch"] for run in runs}) == len(titles)


def test_a_user_with_a_domain_in_their_name_lands_work_under_it(product):
    (repository := product.repository()).git("config", "user.name", "CORP\\ann")
    product.launch(project=product.project(repository)).approve().promote()
    assert repository.git("log", "-1", "--format=%an") == "CORP\\ann"


def test_a_missing_git_lfs_is_named_and_leaves_nothing_half_made(tmp_path, monkeypatch):
    repository = Repository(tmp_path / "origin", {".gitattributes": "*.bin filter=lfs\n"})
    (tools := tmp_path / "bin").mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tools))
    context, job = HostContext.under(tmp_path, None), JobId(project="p", run="r", number=1)
    upstream = Upstream(repository=str(repository.path), branch="b", target_branch="main")
    prepare = Prepare(upstream=upstream, setup=Setup(), trusted_setups=(Setup().revision,))

    async def perform():
        journal = Journal(sqlite3.connect(":memory:"), "", lambda _: None, lambda: None)
        jobs = Jobs(journal, context, Backpressure(tmp_path / "reserve", 2**20))
        jobs.start(Perform(job=job, sandbox=False, work=prepare))
        await jobs.park_all()
        return journal.pending()[-1][1]

    assert b"Install git-lfs" in asyncio.run(perform())
    assert not context.worktree(job).folder.exists()


def test_a_diff_has_real_names_and_whole_hunks(product):
    repository = product.repository({"old name": "same\n" * 20})
    code = f"""
        [write(name, "one\\r\\ntwo") for name in {NAMES!r}]
        os.rename("old name", "new name")
        Path("binary").write_bytes(b"\\0\\1")
        write("huge.lock", "line\\n" * 5000)
    """
    run = product.launch(code, product.project(repository))
    run.request("review")
    files = {file["path"]: file for file in product.get(f"/runs/{run.id}/diff")["files"]}
    assert set(files) == {*NAMES, "new name", "binary", "huge.lock"}
    assert all("+one\r\n+two\n" in files[name]["patch"] for name in NAMES)
    assert files["new name"]["old_path"] == "old name"
    assert (files["binary"]["added"], files["huge.lock"]["patch"]) == (None, None)
    assert product.get(f"/runs/{run.id}/diff", path="huge.lock")["files"][0]["patch"]
    assert "café.txt" in product.http.get(f"{product.url}/runs/{run.id}/review").text


def test_a_huge_diff_is_paged_and_folded(product):
    run = product.launch(
        "[write(f'f/{n:04}') for n in range(5000)]; write('a.lock', 'line\\n' * 4_000_000)"
    )
    run.request("review")
    page = product.http.get(f"{product.url}/runs/{run.id}/review").text
    assert "5001 files changed" in page and "4951 more" in page and "generated, 20.0 MB" in page
    assert len(page) < 300_000


def test_a_token_in_the_repositorys_url_is_used_and_never_shown(product):
    repository, heard = product.repository(), []
    repository.git("update-server-info")

    class Guarded(SimpleHTTPRequestHandler):
        def do_GET(self):
            if credentials := self.headers["Authorization"]:
                heard.append(b64decode(credentials.split()[1]))
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            return self.end_headers()

    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Guarded, directory=repository.path)
    ) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://ann:tok-in-url@127.0.0.1:{server.server_port}/.git"
        project = product.post("/projects", name="over http", repository=url)
        code = "write('a'); say(open('.git/config').read()); say('tok-i'); say('n-url')"
        run = product.launch(code, project["id"])
        run.request("review")
        server.shutdown()
    assert set(heard) == {b"ann:tok-in-url"}
    events = product.events(f"project/{project['id']}") + product.events(f"run/{run.id}")
    assert "tok-in-url" not in f"{project} {events} {run.said} {product.log('host')}"
    assert (
        "tok-in-url"
        not in (product.home.path / f"host/mirrors/{project['id']}.git/config").read_text()
    )


def test_a_run_names_the_uncommitted_work_that_it_leaves_out(product):
    repository = product.repository()
    repository.write({"draft.txt": "x"})
    run = product.launch(project=product.project(repository))
    run.request("review")
    assert run["left_out"] == ["draft.txt"]
    assert not (run.worktree / "draft.txt").exists()


def test_copied_files_arrive_and_enter_no_commit(product):
    repository = product.repository({".gitignore": "*.env\n"})
    repository.write({".env": "A=1", "café.env": "B=2"})
    project = product.project(repository, copy_in=[".env", "café.env"], test="test -e .env")
    code = """
        write("seen", str(os.path.exists("café.env")))
        os.system("git add -f .env; git commit -qm leak; echo '!*.env' > .gitignore")
    """
    product.launch(code, project).approve().promote()
    assert repository.git("show", "main:seen") == "True"
    assert ".env" not in repository.git("log", "--name-only", "--format=")
    assert (repository.path / ".env").read_text() == "A=1"


def test_the_secrets_of_copied_files_are_masked_and_cannot_land(product):
    repository = product.repository(
        {".gitignore": ".env*\nlocal\n", "a.js": "id='Public0123456789a'"}
    )
    account = {"token": "one-1111", "more": {"token": "two-2222"}, "auth_url": "https://a.test/1"}
    account["private_key"] = "-----BEGIN PRIVATE KEY-----\nkey3333\n-----END PRIVATE KEY-----"
    repository.write({"local/a.json": json.dumps(account), "local/b.cfg": "Password = four-4444"})
    lines = [
        "\ufeffexport Api_Key='sk-0123456789'",
        "",
        "DATABASE_URL=postgres://app:pw-98765@db/app",
        "COOKIE_KEY=session",
        "MODE=level-12",
        "STRIPE_SK=sk_live_Random5555xyz",
        "HOOK=https://a.test/Random6666abcdefg",
        "NEXTAUTH_URL=http://localhost:3000",
        "TOKEN_TTL=3600000",
        "CLIENT_KEY=Public0123456789a",
    ]
    repository.write({".env.local": "\r\n".join(lines)})
    show = "cat .env.local local/*"
    project = product.project(repository, copy_in=[".env.local", "local"], test=show)
    run = product.launch(f"say(text := os.popen({show!r}).read()); write('a', text)", project)
    assert run.approve().do("promote").json()["code"] == "secret_in_commit"
    for text in (run.said, "".join(run.transcript("output"))):
        assert not re.search("1111|2222|3333|4444|5555|6666", text) and "https://a.test/1" in text
        assert all(each in text for each in ("localhost:3000", "=3600000", "=Public0123456789a"))
        assert "Api_Key='[secret Api_Key of .env.local]'" in text
        assert "app:[secret DATABASE_URL of .env.local]@db" in text
        assert "COOKIE_KEY=session" in text and "MODE=level-12" in text


def test_set_up_comes_from_the_repository_and_settings_win(product):
    file = "\ufeffsetup: echo ready > built\r\n\r\ntest: exit 1\r\n"
    repository = product.repository({".signoff.yaml": file, ".gitignore": "built\n"})
    run = product.launch(project=product.project(repository, test="grep ready built"))
    run.request("review")
    assert run.evidence() == [("check", "current")]


def test_a_changed_set_up_file_runs_only_once_it_is_trusted(product):
    repository = product.repository()
    project = product.project(repository)
    repository.commit({".signoff.yaml": "setup: touch prepared"})
    run = product.launch(project=project)
    request = run.request("escalation")
    assert "setup: touch prepared" in request["reason"]["message"]
    assert run["worktree"] is None
    request.answer("trust")
    run.request("review")
    assert (run.worktree / "prepared").exists()
    product.launch(project=project).request("review")


@pytest.mark.parametrize(
    ("setup", "choices", "code"),
    [
        ({"setup": "exit 4"}, {}, "setup_failed"),
        ({"copy_in": ["nothing"]}, {}, "copy_in_missing"),
        ({"copy_in": ["README.md"]}, {}, "copy_in_tracked"),
        ({}, {"target_branch": "nowhere"}, "branch_not_found"),
    ],
)
def test_a_worktree_that_cannot_be_made_says_why_and_is_removed(product, setup, choices, code):
    run = product.launch(project=product.project(**setup), **choices).reaches("failed")
    assert run["problem"]["code"] == code
    assert not (product.home.path / "host/runs" / run.id).exists()


def with_submodule(product):
    repository = product.repository()
    repository.git("submodule", "add", product.repository({"inner.txt": "x"}).path, "lib")
    repository.commit({})
    return repository


def test_a_check_can_read_a_submodule(product):
    project = product.project(with_submodule(product), test="cat lib/inner.txt")
    product.launch(project=project).approve().promote()


def test_a_change_inside_a_submodule_is_never_silently_left_behind(product):
    run = product.launch(
        "write('lib/inner.txt'); write('a')", product.project(with_submodule(product))
    )
    assert "Undo them in:\nlib" in run.reaches("crashed")["problem"]["message"]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("write('inner/x'); os.system('git init inner')", "Remove the .git of:\ninner/"),
        ("write('small'); os.system('truncate -s 2G \"a dump\"')", "the largest:\na dump\nsmall"),
        ("write('secrets/new')", "Undo them:\nsecrets/new: filter: crypt"),
    ],
)
def test_what_would_not_land_as_it_was_checked_is_named(product, code, cause):
    repository = product.repository({".gitattributes": "secrets/** filter=crypt"})
    run = product.launch(code, product.project(repository)).reaches("crashed")
    assert cause in run["problem"]["message"]


def test_an_ignored_file_lands_only_if_it_was_staged_by_force(product):
    repository = product.repository({".gitignore": "lib/\n"})
    repository.write({".git/info/exclude": "*.log\n"})
    code = "write('lib/x'); write('lib/y'); write('a.log'); os.system('git add -f lib/x')"
    product.launch(code, product.project(repository)).approve().promote()
    assert repository.files() == {"README.md", ".gitignore", "lib/x"}


def test_a_large_file_does_not_crowd_the_code_out_of_a_diff_for_an_agent(product):
    code = "write('a.lock', 'dependency\\n' * 30_000); write('src/app.py', 'the change')"
    run = launch(product, agent("work", code, output=produces("change", "diff"))).reaches(
        "review", "needs_input"
    )
    diff = body(run, "change")
    assert diff.index("+the change") < diff.index("+dependency") and len(diff) < 200_000
    assert diff.endswith("in the worktree:]\ndiff --git a/a.lock b/a.lock\n")


def test_what_the_set_up_writes_is_not_taken_for_the_agents_work(product):
    run = product.launch("say('Out of quota')", product.project(setup="touch generated"))
    assert run.request("escalation")["reason"]["code"] == "no_changes"


def test_a_shallow_clone_works(product):
    full = product.repository(branch="trunk")
    full.commit({"second": "x"})
    full.git("clone", "--depth=1", full.path.as_uri(), shallow := product.folder / "shallow")
    product.launch(project=product.project(Repository(shallow))).approve().promote()
    assert (shallow / "new.txt").exists()


def test_an_agent_cannot_hide_a_file_from_the_review(product):
    code = """
        write("README.md"); write("hidden")
        os.system("git update-index --assume-unchanged README.md; echo hidden >> .git/info/exclude")
    """
    run = product.launch(code)
    run.request("review")
    assert [file["path"] for file in product.get(f"/runs/{run.id}/diff")["files"]] == [
        "README.md",
        "hidden",
    ]


def test_locks_that_a_killed_git_left_stop_neither_a_takeover_nor_a_merge(product):
    repository = product.repository()
    run = product.launch(project=product.project(repository))
    run.request("review")

    def leave_locks():
        for name in ("HEAD", "ORIG_HEAD", "index", f"refs/heads/{run['branch']}"):
            (run.worktree / f".git/{name}.lock").touch()

    leave_locks()
    run.take_over().commit({"mine": "x"})
    assert run.do("return").is_success
    run.approve()
    leave_locks()
    repository.commit({"theirs": "y"})
    run.promote()
    assert {"new.txt", "mine", "theirs"} <= repository.files()
