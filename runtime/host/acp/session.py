"""The calls that open a session: each is yielded, and its result is sent back in."""

import re
from collections.abc import Generator, Sequence
from typing import Any, TypeVar

from domain.run.jobs.outcomes import Crashed, RunnerUnavailable, crashed
from domain.runner import RunnerConfig
from domain.values import Problem, shorten
from runtime.host.acp.messages import Capabilities, Error, Greeting, Session

T = TypeVar("T")
Calls = Generator[tuple[str, dict[str, Any]], Any, T]

SIGNED_OUT_CODES = (-32000, 401)
QUOTA_CODES = (-32003, 429)
"""Gemini passes the HTTP status on as the error's code."""
SIGNED_OUT = re.compile(
    r"authentication_failed|invalid.{0,12}api.key|api.key.not.valid|\b401\b", re.I
)
SPENT = re.compile(
    r"quota|usage.?limit|rate.?limit|(credit|insufficient) balance|billing_error", re.I
)
SIGN_IN_PROMPT = re.compile(r"visit the following URL to authorize", re.I)
"""With no valid sign-in, Gemini prints this in place of ACP and waits for a code."""
HELLO = {
    "protocolVersion": 1,
    "clientCapabilities": {
        "fs": {"readTextFile": False, "writeTextFile": False},
        "terminal": False,
        "elicitation": {"form": {}},
    },
    "clientInfo": {"name": "signoff", "version": "1"},
}


class AgentError(Exception):
    def __init__(self, error: Error) -> None:
        self.error = error

    def outcome(self, runner: str) -> Crashed | RunnerUnavailable:
        error = self.error
        said = shorten(f"{error.message} {error.data or ''}".strip(), 1500)
        if error.code in SIGNED_OUT_CODES or SIGNED_OUT.search(said):
            advice = (
                f"{runner} is not signed in. Run `signoff runner login {runner}`. It said: {said}"
            )
            return RunnerUnavailable(problem=Problem(code="runner_signed_out", message=advice))
        if error.code in QUOTA_CODES or SPENT.search(said):
            advice = f"{runner} has spent its quota. Wait, or switch runner. It said: {said}"
            return RunnerUnavailable(problem=Problem(code="quota_spent", message=advice))
        return crashed("agent_error", f"{runner} reported an error: {said}")


def open_session(
    config: RunnerConfig, cwd: str, earlier: str | None, wish: str | None, servers: Sequence[object]
) -> Calls[tuple[str, Capabilities]]:
    """Restores the earlier session if the agent can, and starts a new one if not."""
    greeting = Greeting.model_validate((yield "initialize", HELLO))
    if greeting.protocol_version != 1:
        raise AgentError(Error(message=f"It speaks ACP {greeting.protocol_version}, not 1."))
    params: dict[str, Any] = {"cwd": cwd, "mcpServers": servers}
    if config.session_meta:
        params["_meta"] = config.session_meta
    can = greeting.agent_capabilities
    session = None
    if earlier and (can.load_session or "resume" in can.session_capabilities):
        method = "session/resume" if "resume" in can.session_capabilities else "session/load"
        try:
            restored = yield method, params | {"sessionId": earlier}
            session = Session.model_validate((restored or {}) | {"sessionId": earlier})
        except AgentError:
            session = None
    session = session or Session.model_validate((yield "session/new", params))
    has_choice = session.models is not None or "model" in session.settings
    if model := (has_choice and wish) or config.model:
        yield from _choose_model(session, model)
    if config.asking_mode:
        yield from _make_it_ask(session, config.asking_mode)
    return session.session_id, can


def _choose_model(session: Session, model: str) -> Calls[None]:
    """Gemini has no options, only the call that came before them."""
    if session.models is not None and "model" not in session.settings:
        yield "session/set_model", {"sessionId": session.session_id, "modelId": model}
    else:
        yield from _set(session, "model", model)


def _make_it_ask(session: Session, mode: str) -> Calls[None]:
    """Most agents do not ask by default, and one forgets its mode when it is restored."""
    now: object = None
    if "mode" in session.settings:
        now = (yield from _set(session, "mode", mode)).settings.get("mode")
    elif session.modes:
        yield "session/set_mode", {"sessionId": session.session_id, "modeId": mode}
        now = mode
    if now != mode:
        raise AgentError(Error(message=f"It could not be put into its asking mode, {mode!r}."))


def _set(session: Session, option: str, value: str) -> Calls[Session]:
    params = {"sessionId": session.session_id, "configId": option, "value": value}
    return Session.model_validate((yield "session/set_config_option", params) or {})
