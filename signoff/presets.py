"""The agents that Signoff knows: a pinned version of each, and what makes it ask."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from domain.refusals import Unavailable
from runtime.embedded.programs import FETCH_SECONDS, NODE, Programs


@dataclass(frozen=True)
class Preset:
    package: str
    version: str
    program: str
    arguments: tuple[str, ...]
    key_variable: str
    login: tuple[str, ...]
    address_variable: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    env_with_key: dict[str, str] = field(default_factory=dict)

    def install(self, programs: Programs) -> list[str]:
        """Gives the command that starts it. Unpinned, npm picks an old version on an old Node."""
        node = programs.require(NODE)
        prefix = programs.folder / f"{self.program}-{self.version}"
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
        done = subprocess.run(
            [*command, spec], env=env, capture_output=True, text=True, timeout=FETCH_SECONDS
        )
        if done.returncode:
            raise Unavailable(
                "install_failed", f"npm could not install {spec}:\n{done.stderr[-1500:]}"
            )


CLAUDE_OPTIONS = {
    "allowDangerouslySkipPermissions": False,
    "strictMcpConfig": True,
    # The worktree's CLAUDE.md and skills load. Its permission rules and hooks do not.
    "managedSettings": {"allowManagedPermissionRulesOnly": True, "allowManagedHooksOnly": True},
    "settings": {"sandbox": {"enabled": False}},
}
PRESETS = {
    "claude": Preset(
        package="@agentclientprotocol/claude-agent-acp",
        version="0.117.1",
        program="claude-agent-acp",
        arguments=(),
        key_variable="ANTHROPIC_API_KEY",
        address_variable="ANTHROPIC_BASE_URL",
        login=("--cli", "auth", "login"),
        config={
            "asking_mode": "default",
            "session_meta": {"claudeCode": {"options": CLAUDE_OPTIONS}},
        },
        env={
            "CLAUDE_SECURESTORAGE_CONFIG_DIR": "{shared}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        },
    ),
    "codex": Preset(
        package="@agentclientprotocol/codex-acp",
        version="2.14.1",
        program="codex-acp",
        arguments=(),
        key_variable="OPENAI_API_KEY",
        login=("cli", "login", "--device-auth"),
        config={"asking_mode": "read-only", "shared_files": [".codex/auth.json"]},
        env_with_key={"DEFAULT_AUTH_REQUEST": json.dumps({"methodId": "api-key"})},
    ),
    "gemini": Preset(
        package="@google/gemini-cli",
        version="0.72.0",
        program="gemini",
        arguments=("--acp",),
        key_variable="GEMINI_API_KEY",
        address_variable="GOOGLE_GEMINI_BASE_URL",
        login=(),
        config={"asking_mode": "default", "shared_files": [".gemini/oauth_creds.json"]},
        env={"GEMINI_CLI_TRUST_WORKSPACE": "true"},
    ),
    "opencode": Preset(
        package="opencode-ai",
        version="1.19.5",
        program="opencode",
        arguments=("acp",),
        key_variable="OPENCODE_API_KEY",
        login=("auth", "login"),
        config={"asking_mode": "build", "shared_files": [".local/share/opencode/auth.json"]},
        env={
            "OPENCODE_PERMISSION": json.dumps(dict.fromkeys(("edit", "bash", "webfetch"), "ask")),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        },
    ),
}
