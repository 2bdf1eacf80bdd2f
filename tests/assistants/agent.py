"""The puppet as a librarian. It runs the newest message's script, or the one in a file."""

import json
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "rig"))
import puppet


class Tools(puppet.Mcp):
    """The official server takes only whole JSON-RPC, and a whole greeting."""

    def send(self, **message):
        if message.get("method") == "initialize":
            message["params"] |= {"capabilities": {}, "clientInfo": {"name": "p", "version": "1"}}
        super().send(jsonrpc="2.0", **message)


def ask_to_call(server, name):
    meta = {"gemini-cli": {"mcp": {"server_name": server, "tool_name": name}}}
    return puppet.ask(name, kind="other", _meta=meta)


def handle(message, state):
    if message.get("method") == "session/prompt":
        blocks = message["params"]["prompt"]
        history, _, puppet.wish = blocks[0]["text"].rpartition(" now says:\n")
        puppet.history = [json.loads(line) for line in re.findall(r'^{"person".*', history, re.M)]
        has_file = history and "script" in puppet.QUIRKS
        blocks[0]["text"] = Path(puppet.QUIRKS["script"]).read_text() if has_file else puppet.wish
    puppet.handle(message, state)


puppet.Mcp, puppet.ask_to_call, state = Tools, ask_to_call, {"restored": False}
for line in sys.stdin.buffer:
    handle(json.loads(line), state)
puppet.os._exit(0)
