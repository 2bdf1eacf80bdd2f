"""An ACP agent that asks to take numbered steps, and keeps its own record of what it hears.

It has one thread, and records an answer before it reads on. So whatever it has acknowledged is in
its record, at whichever instant it is killed. Its argument is the folder for the records.
"""

import itertools
import json
import os
import random
import re
import sys
import uuid
from pathlib import Path

OPTIONS = [
    {"optionId": f"{verb}-{number}", "name": f"{verb} {number}", "kind": f"{verb}_once"}
    for verb, count in (("allow", 9), ("reject", 3))
    for number in range(count)
]
"""The same for every action, so a stray answer fits. Many, so each answer can be told apart."""
ids = itertools.count()


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, **fields):
    send(
        method="session/update",
        params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}},
    )


def receive():
    if not (line := sys.stdin.readline()):
        sys.exit()
    return json.loads(line)


def refuse(message):
    if "id" in message:
        send(id=message["id"], error={"code": -32601, "message": "Method not found"})


def hearings(record):
    return [tuple(json.loads(line)) for line in record.read_text().splitlines()]


def ask(actions, record):
    """Asks for all of them at once, and waits for every answer."""
    waiting = {next(ids): (action, uuid.uuid4().hex) for action in actions}
    for id, (action, call) in waiting.items():
        tool_call = {"toolCallId": call, "title": action, "kind": "execute"}
        params = {"sessionId": "s", "toolCall": tool_call, "options": OPTIONS}
        send(id=id, method="session/request_permission", params=params)
    unanswered = set(waiting)
    while unanswered:
        if "method" in (message := receive()):
            refuse(message)
            continue
        action, call = waiting.get(message["id"], ("nothing that is being asked", ""))
        unanswered.discard(message["id"])
        if option := message["result"]["outcome"].get("optionId"):
            os.write(record, json.dumps([action, option]).encode() + b"\n")
            status = "completed" if option.startswith("allow") else "failed"
            update("tool_call_update", toolCallId=call, status=status)


def work(name, steps):
    """Once restored it may ask for something else first, or give up the step that it was at."""
    path = Path(sys.argv[1], f"{name}.jsonl")
    restored = path.exists()
    record = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    done = {action for action, _ in hearings(path)}
    left = [action for step in range(steps) if (action := f"{name} step {step}") not in done]
    chance = random.Random(f"{name} {len(done)}")
    if restored and chance.random() < 0.3:
        ask([f"{name} detour {uuid.uuid4().hex}"], record)
    if restored and chance.random() < 0.1:
        del left[:1]
    while left:
        count = chance.randint(1, 3)
        ask(left[:count], record)
        del left[:count]
    os.close(record)
    for suffix in ("md", "txt"):
        Path(f"{name}.{suffix}").write_text(name)
    update("agent_message_chunk", content={"type": "text", "text": "Done."})


def serve():
    results = {
        "initialize": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}},
        "session/new": {"sessionId": "s"},
        "session/load": {},
        "session/prompt": {"stopReason": "end_turn"},
    }
    while message := receive():
        if message.get("method") == "session/prompt":
            text = message["params"]["prompt"][0]["text"]
            if task := re.match(r"(\S+) takes (\d+) steps", text):
                work(task[1], int(task[2]))
        if message.get("method") in results:
            send(id=message["id"], result=results[message["method"]])
        else:
            refuse(message)


if __name__ == "__main__":
    serve()
