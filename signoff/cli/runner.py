import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Annotated, Any

import typer

from domain.refusals import Invalid, Refusal
from signoff.cli.output import Json, is_interactive, progress, show, show_list
from signoff.client import Client
from signoff.home import Home

if TYPE_CHECKING:
    from domain.runner import RunnerConfig
    from runtime.host.places import Places

app = typer.Typer(help="The ACP agents that do the work.")
Command = Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND…]", show_default=False)]


@app.command()
def add(
    name: Annotated[
        str, typer.Argument(help="claude, codex, gemini, opencode, or a name of yours.")
    ],
    command: Command = None,
    preset: Annotated[str | None, typer.Option(help="A known agent, under another name.")] = None,
    model: Annotated[str | None, typer.Option(help="The agent's `model` option.")] = None,
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A setting that is not secret.")
    ] = None,
    secret: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A variable to store encrypted.")
    ] = None,
    mount: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Let it read this too.")
    ] = None,
    writable: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Let it write this too.")
    ] = None,
    share: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A sign-in file in its home.")
    ] = None,
    asking_mode: Annotated[str | None, typer.Option(help="The ACP mode in which it asks.")] = None,
    sandbox: Annotated[
        bool, typer.Option(help="Without it, the agent can do all that you can.")
    ] = True,
    check: Annotated[bool, typer.Option(help="Prove that it starts before adding it.")] = True,
    as_json: Json = False,
) -> None:
    """Add a known agent, or any ACP command. Adding a name again replaces it."""
    client = Client.connect()
    is_new = name not in [runner["name"] for runner in client.get("/runners")["items"]]
    secrets = {variable: _secret(variable) for variable in secret or []}
    config: dict[str, Any] = (
        {"command": _absolute(command)} if command else _from_preset(preset or name, secrets)
    )
    config |= {
        "name": name,
        "model": model,
        "sandbox": sandbox,
        "env": config.get("env", {}) | dict(map(_setting, env or [])),
        "mounts": [_existing(path) for path in mount or []],
        "writable": [_existing(path) for path in writable or []],
        "shared_files": config.get("shared_files", []) + (share or []),
        "asking_mode": asking_mode or config.get("asking_mode"),
    }
    signs_in = not command and not secrets and is_new
    unsigned = signs_in and not is_interactive()
    with _undone_on_failure(_valid(config).name), _home_prepared(config, secrets):
        if signs_in and is_interactive():
            _sign_in(config, [])
        if check:
            progress(f"Starting {name} {'in' if sandbox else 'without'} the sandbox…")
        try:
            runner = client.post("/runners", config=config, secrets=secrets, check=check)
        except Refusal as refusal:
            if not (unsigned and refusal.code == "runner_signed_out"):
                raise
            # It starts, which is the point.
            runner = client.post("/runners", config=config, secrets=secrets, check=False)
    advice = (
        f" It has no API key, so sign it in: `signoff runner login {name}`." if unsigned else ""
    )
    show(as_json, runner, f"Added the runner {name}.{advice}")


@app.command()
def login(name: str, command: Command = None, as_json: Json = False) -> None:
    """Lead through the agent's own sign-in. For an agent of yours, give its sign-in command."""
    client = Client.connect()
    runners = {runner["name"]: runner for runner in client.get("/runners")["items"]}
    if name not in runners:
        raise Invalid(
            "runner_not_found", f"There is no runner {name!r}. See `signoff runner list`."
        )
    _sign_in(runners[name]["config"], _absolute(command or []))
    client.post(f"/runners/{name}/check")
    client.post(f"/runners/{name}/resume")
    show(as_json, runners[name], f"{name} is signed in.")


@app.command("list")
def list_runners(as_json: Json = False) -> None:
    """List the runners. The first that is not scripted is the default."""
    found = Client.connect().get("/runners")["items"]
    rows = ((each["name"], _notes(each), " ".join(each["config"]["command"])) for each in found)
    show_list(as_json, found, rows, "No runners. Add one with `signoff runner add claude`.")


@app.command()
def remove(name: str, as_json: Json = False) -> None:
    """Remove a runner, its secrets and its sign-in."""
    show(as_json, Client.connect().send("DELETE", f"/runners/{name}"), f"Removed {name}.")
    if "SIGNOFF_URL" not in os.environ:
        shutil.rmtree(local_places().runner(name), ignore_errors=True)


def local_places() -> "Places":
    from runtime.embedded.programs import BUBBLEWRAP, Programs
    from runtime.host.places import Places

    home = Home.current()
    home.create()
    return Places.under(home.path, Programs(home.programs, progress).find(BUBBLEWRAP))


def _from_preset(name: str, secrets: dict[str, str]) -> dict[str, Any]:
    from runtime.embedded.programs import Programs
    from signoff.presets import PRESETS

    if not (preset := PRESETS.get(name)):
        known = f"The known agents are {', '.join(PRESETS)}."
        raise Invalid(
            "preset_not_found", f"{known} For another: `signoff runner add {name} -- COMMAND`."
        )
    command = preset.install(Programs(Home.current().programs, progress))
    env = {"NO_BROWSER": "1", "DO_NOT_TRACK": "1"} | preset.env
    if key := os.environ.get(preset.key_variable):
        progress(f"Using the API key in {preset.key_variable}.")
    elif is_interactive() and not secrets:
        question = f"API key for {name} (leave empty to use its own sign-in)"
        key = typer.prompt(question, default="", show_default=False, hide_input=True).strip()
    if key:
        secrets[preset.key_variable] = key
    if preset.key_variable in secrets:
        env |= preset.env_with_key
    if preset.address_variable and (address := os.environ.get(preset.address_variable)):
        secrets[preset.address_variable] = address  # It may hold credentials.
    return preset.config | {"preset": name, "command": [*command, *preset.arguments], "env": env}


@contextmanager
def _undone_on_failure(name: str) -> Iterator[None]:
    folder = Home.current().path / "host/runners" / name
    existed = folder.exists()
    try:
        yield
    except BaseException:
        if not existed:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _home_prepared(config: dict[str, Any], secrets: dict[str, str]) -> AbstractContextManager[None]:
    from signoff.presets import PRESETS

    preset = PRESETS.get(config.get("preset", ""))
    if not preset:
        return nullcontext()
    home = local_places().runner_home(_valid(config))
    preset.furnish(home)
    choice = preset.sign_in_choice
    return choice.made(home, preset.key_variable in secrets) if choice else nullcontext()


def _valid(config: dict[str, Any]) -> "RunnerConfig":
    """The name becomes a folder here before the server has seen it."""
    from pydantic import ValidationError

    from domain.runner import RunnerConfig

    try:
        return RunnerConfig(**config)
    except ValidationError as error:
        faults = (f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        raise Invalid("invalid", "; ".join(faults)) from None


def _sign_in(config: dict[str, Any], command: list[str]) -> None:
    import asyncio

    from runtime.host.signin import sign_in
    from signoff.presets import PRESETS

    if not command:
        if not (preset := PRESETS.get(config.get("preset") or "")):
            raise Invalid(
                "login_unknown", f"Say how: `signoff runner login {config['name']} -- COMMAND`."
            )
        program = config["command"][: len(config["command"]) - len(preset.arguments)]
        command = [*program, *preset.login]
    at_home = _valid(config).but(hidden=())  # There, the same paths hold its own settings.
    if code := asyncio.run(sign_in(local_places(), at_home, command)):
        raise Refusal("login_failed", f"The agent's sign-in exited with code {code}.")


def _absolute(command: list[str]) -> list[str]:
    """The agent starts in a worktree, with the host's PATH, so pin what is meant here and now."""
    words = [os.path.abspath(word) if os.path.isfile(word) else word for word in command[1:]]
    program = command and shutil.which(command[0])
    return [os.path.abspath(program), *words] if program else command


def _secret(variable: str) -> str:
    if "=" in variable:
        raise Invalid("invalid", "Give --secret only a name. Its value comes from that variable.")
    if not os.environ.get(variable) and not is_interactive():
        raise Invalid("secret_missing", f"Set the variable {variable} to the secret's value.")
    return os.environ.get(variable) or str(typer.prompt(variable, hide_input=True))


def _setting(given: str) -> tuple[str, str]:
    name, equals, value = given.partition("=")
    if not (name and equals):
        raise Invalid("invalid", f"--env takes NAME=VALUE, not {given!r}.")
    return name, value


def _existing(path: str) -> str:
    return os.path.realpath(path, strict=True)


def _notes(runner: Any) -> str:
    config = runner["config"]
    notes = {
        "scripted": config["scripted"],
        "no sandbox": not config["sandbox"],
        "paused": runner["paused"],
    }
    return ", ".join(note for note, holds in notes.items() if holds) or "ready"
