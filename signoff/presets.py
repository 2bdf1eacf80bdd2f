"""The agents that Signoff knows: a pinned version of each, and what makes it ask."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from domain.refusals import Invalid, Unavailable
from runtime.embedded.programs import FETCH_SECONDS, NODE, Programs
from runtime.host.box.sandbox import CWD
from runtime.host.places import SHARED
from runtime.host.tools.calls import SERVER, TOOLS
from schemas import assistant


@dataclass(frozen=True)
class SignInChoice:
    """Whether to use a key or a sign-in, for an agent that takes this only from its own file."""

    file: str
    edit: Callable[[str, bool], str]

    @contextmanager
    def made(self, home: Path, has_key: bool) -> Iterator[None]:
        """Keeps the rest of the file, and undoes the change if the runner is not added."""
        path = home / self.file
        before = path.read_text() if path.exists() else None
        try:
            after = self.edit(before or "", has_key)
        except (ValueError, TypeError, AttributeError) as error:
            raise Invalid("invalid", f"Mend {path}, which cannot be read: {error}") from None
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(after)
        try:
            yield
        except BaseException:
            if before is None:
                path.unlink()
            else:
                path.write_text(before)
            raise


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
    sign_in_choice: SignInChoice | None = None
    lent: dict[str, str] = field(default_factory=dict)
    """Paths in its home that lead into the worktree. An agent that distrusts a repository's
    settings skips its instructions and skills too, so it is given those as the user's own."""
    files: dict[str, str] = field(default_factory=dict)
    """Files in its home that are Signoff's, for settings that it takes in no other way."""

    def furnish(self, home: Path) -> None:
        """The links are relative: a Run's copy of this home stands beside its worktree."""
        for name, text in self.files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        for name, source in self.lent.items():
            link = home / name
            if not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(os.path.relpath(home.with_name("worktree") / source, link.parent))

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


def _codex_sign_in(text: str, has_key: bool) -> str:
    """Codex would save the key in the clear, and prefer that copy to any later key."""
    rest = re.sub(r"(?m)^cli_auth_credentials_store\b.*\n?", "", text)
    return f'cli_auth_credentials_store = "{"ephemeral" if has_key else "file"}"\n{rest}'


def _gemini_sign_in(text: str, has_key: bool) -> str:
    """Until one is selected, Gemini restores no conversation. A person's other choice stays.

    A worktree's `.env` could send the key elsewhere.
    """
    settings = json.loads(text or "{}")
    settings.setdefault("advanced", {})["ignoreLocalEnv"] = True
    auth = settings.setdefault("security", {}).setdefault("auth", {})
    if auth.get("selectedType") in (None, "gemini-api-key", "oauth-personal"):
        auth["selectedType"] = "gemini-api-key" if has_key else "oauth-personal"
    return json.dumps(settings, indent=2) + "\n"


CLAUDE_OPTIONS = {
    "allowDangerouslySkipPermissions": False,
    "strictMcpConfig": True,
    # A worktree's settings can name commands to run. As an added folder, it only instructs.
    "settingSources": ["user"],
    "extraArgs": {"add-dir": "."},
    "managedSettings": {
        "allowManagedPermissionRulesOnly": True,
        "allowManagedHooksOnly": True,
        "permissions": {"ask": ["Bash", "Monitor", "WebFetch", "WebSearch"]},
    },
    "allowedTools": ["Glob", "Grep"],  # Unless they are named, it searches with commands.
    "settings": {"sandbox": {"enabled": False}},
}
GEMINI_POLICY = """\
# Written by `signoff runner add`. Put rules of your own in another file, at a higher priority.
[[rule]]
toolName = "run_shell_command"
argsPattern = "."  # Without a pattern, Gemini allows the commands that it thinks safe.
decision = "ask_user"
priority = 0

[[rule]]
toolName = ["google_web_search", "read_mcp_resource"]
decision = "ask_user"
priority = 0
"""
GEMINI_OBEYS = [f".gemini/{name}" for name in ("settings.json", ".env", "policies", "agents")]
"""Gemini starts MCP servers only in a worktree that it trusts, and there it would obey these."""
OPENCODE_PERMISSION = {
    "*": "ask",  # The last match wins.
    "read": {"*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"},
    **dict.fromkeys(("glob", "grep", "list", "todowrite"), "allow"),
    # Its requests do not say for sure which tool they are for, so Signoff cannot allow these.
    **{f"{SERVER}_{tool}": "allow" for tool in (*TOOLS, *assistant.TOOLS)},
    **dict.fromkeys(("question", "plan_enter", "plan_exit"), "deny"),  # They wait for its own UI.
    "task": "deny",  # A subagent's requests never reach ACP, so it would wait for ever.
}
OPENCODE_RUNS = [
    *(f".opencode/{folder}" for folder in ("plugin", "plugins", "tool", "tools")),
    *(f"{folder}opencode.{kind}" for folder in ("", ".opencode/") for kind in ("json", "jsonc")),
]
"""No setting keeps OpenCode from running the plugins that lie, or are named, in these."""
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
            "CLAUDE_SECURESTORAGE_CONFIG_DIR": SHARED,
            "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        },
        lent={".claude/skills": ".claude/skills"},
    ),
    "codex": Preset(
        package="@agentclientprotocol/codex-acp",
        version="2.14.1",
        program="codex-acp",
        arguments=(),
        key_variable="OPENAI_API_KEY",
        login=("cli", "login", "--device-auth"),
        config={"asking_mode": "read-only", "shared_files": [".codex/auth.json"]},
        # Unless told, the adapter trusts the worktree, with its rules and MCP servers.
        env={"CODEX_CONFIG": json.dumps({"projects": {CWD: {"trust_level": "untrusted"}}})},
        env_with_key={"DEFAULT_AUTH_REQUEST": json.dumps({"methodId": "api-key"})},
        sign_in_choice=SignInChoice(".codex/config.toml", _codex_sign_in),
        lent={".codex/AGENTS.md": "AGENTS.md"},
    ),
    "gemini": Preset(
        package="@google/gemini-cli",
        version="0.72.0",
        program="gemini",
        arguments=("--acp",),
        key_variable="GEMINI_API_KEY",
        address_variable="GOOGLE_GEMINI_BASE_URL",
        login=(),
        config={
            "asking_mode": "default",
            "shared_files": [".gemini/oauth_creds.json"],
            "hidden": GEMINI_OBEYS,
        },
        env={"GEMINI_CLI_TRUST_WORKSPACE": "true"},
        sign_in_choice=SignInChoice(".gemini/settings.json", _gemini_sign_in),
        files={".gemini/policies/signoff.toml": GEMINI_POLICY},
    ),
    "opencode": Preset(
        package="opencode-ai",
        version="1.19.5",
        program="opencode",
        arguments=("acp",),
        key_variable="OPENCODE_API_KEY",
        login=("auth", "login"),
        config={
            "asking_mode": "build",
            "shared_files": [".local/share/opencode/auth.json"],
            "hidden": OPENCODE_RUNS,
        },
        env={
            "OPENCODE_PERMISSION": json.dumps(OPENCODE_PERMISSION),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            # That also drops the worktree's instructions and its own skills, so name them.
            "OPENCODE_CONFIG_CONTENT": json.dumps(
                {
                    "instructions": [f"{CWD}/AGENTS.md"],
                    "skills": {"paths": [f"{CWD}/.opencode/skills"]},
                }
            ),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        },
    ),
}
