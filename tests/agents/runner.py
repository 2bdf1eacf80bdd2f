"""A preset, added as a user adds it. Only its default provider's address is changed."""

import json

import psutil

from runtime.embedded.programs import Programs
from signoff.presets import PRESETS
from tests.agents.model import KEY, plan
from tests.rig.product import Run, numbers

MODELS = {"gemini": "gemini-2.5-pro", "opencode": "opencode/scripted"}
"""Left to choose, Gemini first asks another model, and OpenCode takes a free one."""
NO_WAITING = {"claude": "CLAUDE_CODE_MAX_RETRIES=1"}
DOLLARS_PER_MILLION = {"input": 3, "output": 15}
OPENCODE_FILE = ".config/opencode/opencode.json"


def own_settings(preset, url):
    scripted = {"limit": {"context": 100_000, "output": 4000}, "cost": DOLLARS_PER_MILLION}
    provider = {"options": {"baseURL": f"{url}/v1"}, "models": {"scripted": scripted}}
    opencode = {"provider": {"opencode": provider}, "small_model": MODELS["opencode"]}
    return {
        "codex": {".codex/config.toml": f'openai_base_url = "{url}/v1"\n'},
        "opencode": {OPENCODE_FILE: json.dumps(opencode)},
    }.get(preset, {})


class Runner:
    def __init__(self, product, preset, model):
        self.product, self.preset, self.model = product, preset, model
        self.name = f"{preset}-{next(numbers)}"
        self.folder = product.home.path / "host/runners" / self.name
        self.runs = []

    def add(self, *options, key=KEY, address=True, secrets=None):
        preset = PRESETS[self.preset]
        self.write_home(own_settings(self.preset, self.model.url) if address else {})
        env = {preset.key_variable: key} if key else {}
        if preset.address_variable and address:
            env[preset.address_variable] = self.model.url
        for name, value in (secrets or {}).items():
            options += ("--secret", name)
            env[name] = value
        if self.preset in NO_WAITING:
            options += ("--env", NO_WAITING[self.preset])
        if self.preset in MODELS and address:
            options += ("--model", MODELS[self.preset])
        arguments = ("runner", "add", self.name, "--preset", self.preset, *options)
        self.said = self.product.cli(*arguments, env=env)
        return self

    def write_home(self, files):
        for name, text in files.items():
            path = self.folder / "home" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def add_server(self, name, command, *args):
        """An MCP server, in the runner's own settings. Claude takes none."""
        home = self.folder / "home"
        if self.preset == "codex":
            with (home / ".codex/config.toml").open("a") as file:
                file.write(
                    f'[mcp_servers.{name}]\ncommand = "{command}"\nargs = {json.dumps(args)}'
                )
        elif self.preset != "claude":
            file, key, server = {
                "gemini": (
                    ".gemini/settings.json",
                    "mcpServers",
                    {"command": command, "args": args},
                ),
                "opencode": (OPENCODE_FILE, "mcp", {"type": "local", "command": [command, *args]}),
            }[self.preset]
            settings = json.loads((home / file).read_text()) if (home / file).exists() else {}
            self.write_home({file: json.dumps(settings | {key: {name: server}})})

    @property
    def command(self):
        preset = PRESETS[self.preset]
        return [*preset.install(Programs(self.product.home.programs, print)), *preset.arguments]

    def __getitem__(self, key):
        runners = self.product.get("/runners")["items"]
        return next(each[key] for each in runners if each["name"] == self.name)

    def launch(self, *steps, repository=None, setup=None, **choices):
        product = self.product
        path = f"/projects/{product.project(repository, **setup or {})}/tasks"
        task = product.post(path, title="A task", prompt=plan(*steps), runner=self.name, **choices)
        self.runs.append(Run(product, product.post(f"/tasks/{task['id']}/runs")["id"]))
        return self.runs[-1]


def asks_about(run, file):
    """The Run's next request, which must be about this file, not yet touched."""
    run.wait(lambda: run["requests"] or run["problem"])
    requests = run.open_requests("permission")
    assert requests, (run["status"], run["problem"], run.transcript("message", "tool"))
    assert file in json.dumps(requests[0]["action"])
    assert not (run.worktree / file).exists()
    return requests[0]


def next_card(run, kind):
    """No other card may come before it."""
    kinds = ("permission", "question", "secret", "elevation", "review")
    run.wait(lambda: run["problem"] or any(map(run.open_requests, kinds)))
    cards = [card for each in kinds for card in run.open_requests(each)]
    assert [card["kind"] for card in cards] == [kind], (run["problem"], run.calls())
    return cards[0]


def choose(request, kind):
    option = next(each["id"] for each in request["options"] if each["kind"] == kind)
    return request.answer(option)


def allow(request):
    return choose(request, "allow_once").reaches("delivered")


def deny(request):
    return choose(request, "reject_once").reaches("delivered")


def agent_process(run, runner):
    """The one that holds the ACP pipes: the oldest that runs the preset's command."""
    command = runner.command
    found = run.processes(lambda each: each.cmdline() == command)
    return min(found, key=psutil.Process.create_time)
