import os
import pty
import select
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.rig import flows
from tests.rig.product import PUPPET, Product, Run, eventually, script


def test_a_repository_gets_from_one_command_to_a_merge(product):
    repository = product.repository({"web/__init__.py": "1 / 0", "runtime/__init__.py": "1 / 0"})
    here = {"cwd": repository.path / "web", "env": {"PYTHONPATH": str(repository.path)}}
    launched = product.cli(
        "run",
        "Add it",
        "--prompt",
        script("ask('ls'); write('a')"),
        "--test",
        "true",
        "--mode",
        "work-along",
        "--json",
        **here,
    )
    run = Run(product, launched["id"])
    request = run.request()
    assert request.id[:8] in product.cli("inbox")
    product.cli("answer", request.id[:8], "allow")
    review = run.request("review")
    assert "+changed" in product.cli("diff", launched["key"])
    assert "+changed" in product.cli("inbox", review.id)
    assert "Answer its open review" in product.refused("promote", launched["key"])
    product.cli("answer", review.id, "approve")
    assert f"signoff promote {run.id[:8]}" in product.cli("watch", launched["key"].lower())
    assert "Promoted to main" in product.cli("promote", run.id[:8])
    assert "a" in repository.files()
    repository.git("worktree", "add", linked := product.folder / "linked")
    assert (
        product.cli("task", "list", "--json", cwd=linked)["items"][0]["latest"]["status"] == "done"
    )


def test_run_follows_and_takes_answers_in_a_terminal(product):
    repository = product.repository()
    code = r"say('\x1b]0;title\x07hello'); ask('rm \u202etxt.x'); write('a')"
    ours, theirs = pty.openpty()
    command = [product.program, "run", "Add it", "--prompt", script(code), "--mode", "work-along"]
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    shown = bytearray()

    def wait_for(text, times=1):
        def arrived():
            while select.select([ours], [], [], 0)[0]:
                shown.extend(os.read(ours, 65536))
            return shown.count(text.encode()) >= times

        eventually(arrived)

    with subprocess.Popen(command, cwd=repository.path, env=product.env, **terminal) as process:
        try:
            for times in (1, 2):
                wait_for("Your answer", times)
                os.write(ours, b"1\n")
            wait_for("Ready to promote")
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert "␛]0;title␇hello" in shown.decode() and "rm ⟨U+202E⟩txt.x" in shown.decode()


@pytest.mark.drill
def test_any_acp_command_is_a_runner(product):
    product.cli("runner", "add", "mine", "--", sys.executable, PUPPET.name, cwd=PUPPET.parent)
    product.launch(runner="mine").request("review")
    product.cli("runner", "remove", "mine")
    assert "mine" not in product.cli("runner", "list")


def test_an_agents_script_sees_its_modules_and_not_the_rest_of_its_folder(product):
    (folder := product.folder / "own agent").mkdir()
    (folder / "strings.py").write_text(PUPPET.read_text().replace('__name__ == "__main__"', "True"))
    (folder / "main.py").write_text("import strings")
    (folder / "notes.txt").write_text("private")
    product.cli("runner", "add", "modular", "--", sys.executable, folder / "main.py")
    run = product.launch(
        f"write('a'); say(str(sorted(os.listdir({str(folder)!r}))))", runner="modular"
    )
    run.request("review")
    assert "strings.py" in run.said and "notes.txt" not in run.said


@pytest.fixture(scope="module")
def bare():
    """An installation that begins with no runner and no project."""
    with Product() as own:
        own.up()
        yield own


@pytest.mark.drill
def test_bad_input_names_the_cause_and_leaves_nothing_half_made(bare):
    product = bare
    product.add_runner("puppet")
    repository, empty = product.repository(), product.folder / "empty"
    repository.git("init", empty)
    (broken := product.folder / "flow.yaml").write_text("schemaVersion: 1\nname: x\nnodez: []\n")
    assert "git init" in product.refused("project", "add", product.board)
    assert "no commits" in product.refused("project", "add", empty)
    assert "not in a git repository" in product.refused("run", "x")
    assert "signoff runner add" in product.refused(
        "run", "x", "--runner", "nobody", cwd=repository.path
    )
    assert "flow.yaml:3" in product.refused("flow", "add", broken, cwd=repository.path)
    assert "No such file" in product.refused("flow", "check", "absent.yaml")
    assert "claude, codex" in product.refused("runner", "add", "unheard-of")
    assert "no model" in product.refused(
        "runner", "add", "bad", "--", "sh", "-c", "echo no model >&2"
    )
    assert product.get("/projects")["items"] == []
    assert [runner["name"] for runner in product.get("/runners")["items"]] == ["puppet"]
    assert list((product.home.path / "host").glob("mirrors/*")) == []
    assert list((product.home.path / "host").glob("runners/bad")) == []
    assert {check["ok"] for check in product.cli("doctor", "--json")["items"]} == {True}
    product.cli("runner", "remove", "puppet")


@pytest.mark.drill
def test_a_flow_with_no_agent_needs_no_runner(bare):
    flows.launch(bare, flows.command("work", "touch a")).approve().promote()
    assert "no runner" in bare.refused("run", "x", "--project", bare.project())


def test_it_tells_its_version(product):
    assert product.cli("--version") == f"signoff {version('signoff')}\n"
