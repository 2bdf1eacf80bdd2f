"""A known agent: how it is installed, and how its home is furnished."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue

from domain.refusals import Invalid, Unavailable
from domain.runner import RunnerConfig
from runtime.embedded.programs import FETCH_SECONDS, NODE, Programs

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
    session_meta: dict[str, JsonValue] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    env_with_key: dict[str, str] = field(default_factory=dict)
    sign_in_choice: SignInChoice | None = None
    lent: dict[str, str] = field(default_factory=dict)
    """Paths in its home that lead into the worktree. An agent that distrusts a repository's
    settings skips its instructions and skills too, so it is given those as the user's own."""
    files: dict[str, str] = field(default_factory=dict)
    """Files in its home that are Signoff's, for settings that it takes in no other way."""

    def under(self, own: RunnerConfig, has_key: bool) -> RunnerConfig:
        return own.but(
            env=QUIET | self.env | (self.env_with_key if has_key else {}) | own.env,
            asking_mode=own.asking_mode or self.asking_mode,
            session_meta=self.session_meta | own.session_meta,
            shared_files=tuple(dict.fromkeys(self.shared_files + own.shared_files)),
            hidden=tuple(dict.fromkeys(self.hidden + own.hidden)),
        )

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
