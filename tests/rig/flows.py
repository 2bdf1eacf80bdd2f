"""Flow files from plain data. JSON is YAML."""

import json
from base64 import b64encode

from tests.rig.product import script


def node(id, type, then="done", **keys):
    transitions = then if isinstance(then, dict) else {"success": then}
    return {"id": id, "type": type, "transitions": transitions, **keys}


WORK = node("work", "ai_coding", action={"prompt": "{{ task.prompt }}"})
"""An agent that is given the task, and after which the Flow is done."""


def work(then, **keys):
    return WORK | node("work", "ai_coding", then, **keys)


def agent(id, code, then="done", type="ai_coding", prompt="", **keys):
    return node(id, type, then, action={"prompt": script(code) + prompt}, **keys)


def command(id, text, then="done", type="cli", **keys):
    return node(id, type, then, action={"command": text}, **keys)


def human(id, back=None, then="done", rework=None, **keys):
    transitions = {"approve": then} | ({"rework": back} if back else {})
    if back:
        keys["rework"] = loop(back, 3, **(rework or {}))
    return node(
        id, "human", transitions, finish={"human": {"decisions": list(transitions)}}, **keys
    )


def loop(target, times, **keys):
    return {"allowedTargets": [target], "maxLoops": times, **keys}


def gates(*listed):
    return {
        "gates": [
            {"id": f"gate{n}", "kind": kind, **keys} for n, (kind, keys) in enumerate(listed, 1)
        ]
    }


def produces(id, kind, **keys):
    return {"produces": [{"id": id, "kind": kind, **keys}]}


def result_block(value):
    return f"```json signoff:output\n{json.dumps(value)}\n```"


def replies(value):
    """Returns the script of an agent that ends with a structured result."""
    return f"say({result_block(value)!r})"


def source(*nodes, **top):
    return json.dumps({"schemaVersion": 1, "name": "own", **top, "nodes": nodes}, indent=1)


def launch(product, *nodes, files=None, project=None, choices=None, **top):
    project = project or product.project()
    texts = {
        name: text if isinstance(text, str) else json.dumps(text)
        for name, text in (files or {}).items()
    }
    packed = {name: {"body": b64encode(text.encode()).decode()} for name, text in texts.items()}
    product.post(f"/projects/{project}/flows", source=source(*nodes, **top), files=packed)
    return product.launch("", project, flow="own", **(choices or {}))


def body(run, name):
    [*_, item] = [each for each in run["evidence"] if name in (each["name"], each["node"])]
    return run.product.http.get(f"/runs/{run.id}/evidence/{item['id']}").text


def latest(run):
    return {
        e["name"] or e["node"]: e["state"] for e in run["evidence"] if e["state"] != "superseded"
    }
