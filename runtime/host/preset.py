"""A known agent: how it is installed, and how its home is furnished."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from domain.refusals import Invalid, Unavailable
from runtime.embedded.programs import FETCH_SECONDS, NODE, Programs
from runtime.host.settings import Settings, merged, read_settings
from schemas.host.orders import Agent

QUIET = {"NO_BROWSER": "1", "DO_NOT_TRACK": "1"}


@dataclass(frozen=True)
class SignInChoice:
    """Whether to use a key or a sign-in, for an agent that takes this only from its own file."""

    file: str
    edit: Callable[[str, bool], str]

    def make(self, home: Path, has_key: bool) -> None:
        """Keeps the rest of the file."""
        path = home / self.file
        try:
            _keep(path, self.edit(path.read_text() if path.exists() else "", has_key))
        except (ValueError, TypeError, AttributeError) as error:
            raise Invalid("invalid", f"Mend {path}, which cannot be read: {error}") from None


@dataclass(frozen=True)
class Preset:
    package: str
    version: str
    program: str
    arguments: tuple[str, ...]
    key_variable: str
    login: tuple[str, ...]
    asking_mode: str
    address_variable: str | None = None
    shared_files: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    session_meta: Settings = field(default_factory=dict)
    """The preset's value is merged into the runner's own, and wins where they differ."""
    env: dict[str, str] = field(default_factory=dict)
    """Defaults, which a runner's own variables replace."""
    env_with_key: dict[str, str] = field(default_factory=dict)
    guards: dict[str, str] = field(default_factory=dict)
    """Variables that a runner cannot change."""
    json_guards: dict[str, Callable[[Settings], Settings]] = field(default_factory=dict)
    """Variables that hold JSON. Each function adds Signoff's settings to the runner's own."""
    sign_in_choice: SignInChoice | None = None
    lent: dict[str, str] = field(default_factory=dict)
    """Paths in its home that lead into the worktree. An agent that distrusts a repository's
    settings skips its instructions and skills too, so it is given those as the user's own."""
    files: dict[str, str] = field(default_factory=dict)
    """Files in its home that are Signoff's, for settings that it takes in no other way."""

    def applied_to(self, agent: Agent) -> Agent:
        """A variable that was given as a secret stays one after it is merged."""
        own, has_key = agent.config, self.key_variable in agent.secrets
        given = own.env | agent.secrets
        guarded = self.guards | {
            name: json.dumps(guard(read_settings(name, given.get(name, ""))))
            for name, guard in self.json_guards.items()
        }
        env = QUIET | self.env | (self.env_with_key if has_key else {}) | own.env | guarded
        config = own.but(
            env={name: value for name, value in env.items() if name not in agent.secrets},
            asking_mode=own.asking_mode or self.asking_mode,
            session_meta=merged(own.session_meta, self.session_meta),
            shared_files=tuple(dict.fromkeys(self.shared_files + own.shared_files)),
            hidden=tuple(dict.fromkeys(self.hidden + own.hidden)),
        )
        secrets = {name: guarded.get(name, value) for name, value in agent.secrets.items()}
        return agent.but(config=config, secrets=secrets)

    def furnish(self, home: Path, has_key: bool) -> None:
        """The links are relative: a Run's copy of this home stands beside its worktree."""
        if self.sign_in_choice:
            self.sign_in_choice.make(home, has_key)
        for name, text in self.files.items():
            _keep(home / name, text)
        for name, source in self.lent.items():
            link = home / name
            if not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(os.path.relpath(home.with_name("worktree") / source, link.parent))

    def install(self, programs: Programs) -> list[str]:
        """Gives the command that starts it. Unpinned, npm picks an old version on an old Node."""
        node = programs.require(NODE)
        prefix = programs.folder / f"{self.program}-{self.version}"
        if not (prefix / "complete").exists():  # Another agent's install may hold the lock.
            with programs.lock():
                if not (prefix / "complete").exists():
                    programs.say(f"Installing {self.package} {self.version}…")
                    programs.install(prefix, lambda target: self._fetch(node, target))
        program = (prefix / "node_modules/.bin" / self.program).resolve()
        return [str(node), str(program)] if program.suffix == ".js" else [str(program)]

    def _fetch(self, node: Path, prefix: Path) -> None:
        command = ["npm", "install", "--no-audit", "--no-fund", "--prefix", str(prefix)]
        env = os.environ | {"PATH": f"{node.parent}:{os.environ['PATH']}"}
        spec = f"{self.package}@{self.version}"
        try:
            subprocess.run(
                [*command, spec], env=env, capture_output=True, timeout=FETCH_SECONDS, check=True
            )
        except (OSError, subprocess.SubprocessError) as error:
            said = getattr(error, "stderr", None)
            cause = said.decode(errors="replace")[-1500:] if said else error
            raise Unavailable("install_failed", f"npm could not install {spec}:\n{cause}") from None


def _keep(path: Path, text: str) -> None:
    """A file that is right is left alone, since another Run may be copying it."""
    if not path.exists() or path.read_bytes() != text.encode():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
