import json
import shlex
import subprocess

import pytest
import typer
from typer.core import TyperGroup
from typer.testing import CliRunner

from signoff.cli import app
from signoff.cli.help import HEADINGS, below, examples

ROOT = typer.main.get_command(app)
COMMANDS = {" ".join(path): each for path, each in below(ROOT) if not isinstance(each, TyperGroup)}


def command_of(example):
    return next(name for name in COMMANDS if f"{example} ".startswith(f"signoff {name} "))


def test_every_example_parses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("crash.log", "api-1.jsonl", "signoff.backup"):
        (tmp_path / name).touch()
    for example in examples():
        name = command_of(example)
        COMMANDS[name].make_context(name, shlex.split(example)[1 + len(name.split()) :])


def test_every_command_that_needs_arguments_has_an_example_and_each_has_a_heading():
    needy = {name for name, each in COMMANDS.items() if any(p.required for p in each.params)}
    assert needy - set(map(command_of, examples())) == set()
    assert sorted(" ".join(HEADINGS.values()).split()) == sorted(ROOT.commands)
    shown = CliRunner().invoke(app, ["task", "relate", "--help"]).output
    assert "signoff task relate API-1 blocks API-2" in shown


def test_a_mistake_in_the_arguments_is_one_line(product):
    done = product.try_cli("mode", "API-1", "--json")
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert "signoff mode --help" in json.loads(done.stdout)["detail"]


@pytest.mark.drill
def test_bash_completes_commands_keys_and_requests(product):
    run = product.launch("ask('ls')")
    request, key = run.request(), run["key"]
    source = product.cli(env={"_SIGNOFF_COMPLETE": "source_bash"})

    def offers(*words):
        line = f"COMP_WORDS=(signoff {shlex.join(words)}); COMP_CWORD={len(words)}"
        script = f'{source}\n{line}; _signoff_completion "$0"; echo "${{COMPREPLY[@]}}"'
        command = ["bash", "-c", script, product.program]
        return subprocess.check_output(command, env=product.env, text=True).split()

    assert offers("runner", "log") == ["login"]
    assert offers("watch", key) == [key]
    assert offers("answer", request.id[:6]) == [request.id[:8]]


def test_a_key_names_a_request_except_for_an_answer_that_is_given_unseen(product):
    run = product.launch("ask('ls')")
    request, key = run.request(), run["key"]
    assert request.id[:8] in product.cli("inbox", key.lower())
    assert request.id in product.refused("answer", key, "allow")
    assert "runners: puppet" in product.cli("pinned", key)
    assert "target_branch: main" in product.cli("project", "show", "-p", run["project_id"])


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ({"config": {"preset": "unheard-of"}}, "claude, codex"),
        ({"config": {"name": "x"}}, "either a preset or a command"),
        ({"config": {"command": "true"}}, "a name"),
        ({"config": {"name": "x", "command": "true 'a"}}, "closing quotation"),
        ({"config": {"name": "x", "command": "true"}, "key": "k"}, "variable"),
    ],
)
def test_a_runner_that_is_half_described_is_refused(product, body, advice):
    refused = product.http.post("/runners", json=body)
    assert refused.status_code == 422 and advice in refused.json()["detail"]
