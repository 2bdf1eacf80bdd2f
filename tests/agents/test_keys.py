"""Each agent works inside the sealed network, with a placeholder in place of its API key."""

import json
import os
from contextlib import suppress

import psutil
import pytest

from tests.agents.model import DONE, KEY
from tests.agents.runner import OPENCODE_FILE

OTHER_SECRET = "dummy-secret-that-enters"


def held_by(run):
    """The variables and arguments of all the Run's processes."""
    texts = []
    for process in run.processes():
        with suppress(psutil.Error):
            texts += [*process.environ().values(), *process.cmdline()]
    return "\n".join(texts)


def files_with(text, run, runner):
    host = run.product.home.path / "host"
    folders = (host / "runs" / run.id, host / "temp", runner.folder)
    paths = (
        os.path.join(at, name) for each in folders for at, _, all in os.walk(each) for name in all
    )
    found = []
    for path in filter(os.path.isfile, paths):
        with suppress(FileNotFoundError), open(path, "rb") as file:
            found += [os.path.basename(path)] * (text.encode() in file.read())
    return found


def finishes(run, model):
    """The gateway added the key, and the agent tried no other host."""
    run.wait(lambda: run["requests"] or run["problem"])
    assert run.open_requests("review"), (run["problem"], run["network"]["traffic"])
    assert {each.key for each in model.asked} == {KEY}
    reached = [(each["host"], each["decision"]) for each in run["network"]["traffic"]]
    assert reached == [(model.url.removeprefix("http://"), "operator")]


def test_it_streams_a_task_to_its_end_and_never_holds_its_key(new_runner, model):
    runner = new_runner.add(secrets={"OTHER": OTHER_SECRET})
    model.may_finish.clear()
    copy = "shell cat /proc/*/environ > /tmp/variables; true"
    run = runner.launch("search hello", "write written.txt", copy, mode="hands-off")

    run.wait(lambda: DONE in run.said or run["problem"] or run["requests"])
    assert DONE in run.said and not run["requests"], (run["problem"], run["network"]["traffic"])
    assert "README.md" in model.turns[-1].results[0]
    held = held_by(run)
    assert OTHER_SECRET in held and KEY not in held
    assert "variables" in files_with(OTHER_SECRET, run, runner)
    assert files_with(KEY, run, runner) == []

    model.may_finish.set()
    finishes(run, model)
    assert (run.worktree / "written.txt").exists()


def test_on_an_open_network_it_calls_the_gateway_past_its_proxy(new_runner, model):
    """The model plays the proxy, so a call that went there would arrive with the placeholder."""
    proxies = (f"--env={name}={model.url}" for name in ("HTTP_PROXY", "HTTPS_PROXY"))
    runner = new_runner.add("--no-check", *proxies)
    run = runner.launch(setup={"network": "open"})

    assert run.wait(lambda: model.turns)[0].key == KEY and run["network"]["is_open"]


@pytest.mark.parametrize("preset", ["claude"])
def test_claudes_token_and_an_address_in_its_settings_go_through_the_gateway(new_runner, model):
    new_runner.write_home(
        {".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": model.url}})}
    )
    runner = new_runner.add(
        "--no-check", key=None, address=False, secrets={"ANTHROPIC_AUTH_TOKEN": KEY}
    )
    finishes(runner.launch("write a.txt", mode="hands-off"), model)


@pytest.mark.parametrize("preset", ["codex"])
def test_a_provider_in_codexs_settings_goes_through_the_gateway(new_runner, model):
    table = f'name = "Ours"\nbase_url = "{model.url}/v1"\nenv_key = "OUR_KEY"\n'
    new_runner.write_home(
        {".codex/config.toml": f'model_provider = "ours"\n[model_providers.ours]\n{table}'}
    )
    runner = new_runner.add("--no-check", key=None, address=False, secrets={"OUR_KEY": KEY})
    finishes(runner.launch("write a.txt", mode="hands-off"), model)


@pytest.mark.parametrize("preset", ["opencode"])
@pytest.mark.parametrize(
    ("provider", "variable", "version"),
    [
        ("anthropic", "ANTHROPIC_API_KEY", "v1"),
        ("openai", "OPENAI_API_KEY", "v1"),
        ("google", "GEMINI_API_KEY", "v1beta"),
    ],
)
def test_opencodes_other_providers_go_through_the_gateway(
    new_runner, model, provider, variable, version
):
    table = {"options": {"baseURL": f"{model.url}/{version}"}, "models": {"scripted": {}}}
    new_runner.write_home({OPENCODE_FILE: json.dumps({"provider": {provider: table}})})
    options = ("--no-check", "--model", f"{provider}/scripted")
    runner = new_runner.add(*options, key=None, address=False, secrets={variable: KEY})
    run = runner.launch()
    assert run.wait(lambda: model.turns)[0].key == KEY and KEY not in held_by(run)
