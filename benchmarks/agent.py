"""The least that an ACP agent can be: one thread, the standard library, and no pauses.

It runs the Python between <script> tags in its prompt. `note` writes the time to a file, on the
monotonic clock that all processes of a machine share.
"""

import itertools
import json
import os
import sys
import time

OPTIONS = [
    {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
    {"optionId": "deny", "name": "Deny", "kind": "reject_once"},
]
ids = itertools.count()


def send(**message: object) -> None:
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
    sys.stdout.flush()


def update(type: str, **fields: object) -> None:
    change = {"sessionUpdate": type, **fields}
    send(method="session/update", params={"sessionId": "s", "update": change})


def note(file: str, name: object, at: float | None = None) -> None:
    with open(file, "a") as notes:
        notes.write(f"{name}\t{at or time.monotonic()}\n")


def until(file: str) -> None:
    while not os.path.exists(file):
        time.sleep(0.05)


def say(text: str) -> None:
    update("agent_message_chunk", content={"type": "text", "text": text})


def call(command: str) -> None:
    """A tool call that needs no permission."""
    update("tool_call", **_call(command), status="completed")


def ask(command: str) -> float:
    """Gives when the answer was read."""
    return _request("session/request_permission", toolCall=_call(command), options=OPTIONS)


def _call(command: str) -> dict[str, object]:
    named = {"toolCallId": f"call-{next(ids)}", "title": command}
    return named | {"kind": "execute", "rawInput": {"command": command}}


def _request(method: str, **params: object) -> float:
    send(id=next(ids), method=method, params={"sessionId": "s", **params})
    while "method" in (message := _read()):
        _handle(message)
    read_at = time.monotonic()
    _handle(_read())  # The fence, whose reply acknowledges the answer.
    return read_at


def _read() -> dict:
    return json.loads(sys.stdin.readline() or sys.exit())


def _handle(message: dict) -> None:
    id = message.get("id")
    match message.get("method"):
        case "initialize":
            send(id=id, result={"protocolVersion": 1, "agentCapabilities": {}})
        case "session/new":
            send(id=id, result={"sessionId": "s"})
        case "session/prompt":
            text = message["params"]["prompt"][0]["text"]
            exec(text.partition("<script>")[2].partition("</script>")[0], dict(globals()))
            send(id=id, result={"stopReason": "end_turn"})
        case "session/cancel":
            sys.exit()
        case str() if id is not None:
            send(id=id, error={"code": -32601, "message": "Method not found"})


if __name__ == "__main__":
    while True:
        _handle(_read())
