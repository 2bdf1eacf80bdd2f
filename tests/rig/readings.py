"""All that somebody can read of an installation, for tests that search it."""

import html
import itertools
import json
import re
from base64 import b64decode

ENDLESS = re.compile(r"/live|/mcp|/signin|/signout")
"""Streams that never end, and pages that change who is signed in."""
LINK = re.compile(r'(?:href|hx-get)="(/[^"#]*)')


def pages(person, *starts, within=""):
    """Each page that links lead to, by its address. Exports are left to `export`."""
    found, due = {}, list(starts)
    while due:
        address = due.pop()
        if address in found or ENDLESS.search(address) or re.match("/(static|htmx)/", address):
            continue
        reply = person.http.get(person.url + address, headers={"Accept": "text/html"})
        assert reply.status_code < 500, address
        found[address] = reply.text
        # Highlighting and Markdown could split a value, so the text is searched without tags too.
        found[address] += html.unescape(re.sub("<[^>]*>", "", reply.text))
        links = map(html.unescape, LINK.findall(reply.text))
        due += [each for each in links if re.search(within, each) and "at=" not in each]
    return found


def replies(person, **ids):
    """The reply of each GET route in the OpenAPI schema, for all combinations of these ids.

    They are lists, named after the part of the path that comes before them, such as `runs`.
    """
    found = {}
    for path, verbs in person.http.get(f"{person.url}/openapi.json").json()["paths"].items():
        if "get" not in verbs or ENDLESS.search(path) or path.endswith("/export"):
            continue
        choices = [ids.get(name, ()) for name in re.findall(r"(\w+)/\{", path)]
        for chosen in itertools.product(*choices):
            address = re.sub(r"\{\w+\}", "{}", path).format(*chosen)
            reply = person.http.get(person.url + address)
            assert reply.status_code < 500, address
            found[address] = reply.text
    return found


def export(person, path):
    """With all that it can hold, and its blobs decoded."""
    reply = person.http.get(f"{path}/export", params={"artifacts": True, "transcripts": True})
    assert reply.status_code == 200, reply.text
    lines = [json.loads(line) for line in reply.content.splitlines()]
    blobs = [b64decode(each["data"]["base64"]) for each in lines if each["type"].endswith(".blob")]
    return b"\n".join([reply.content, *blobs])


def holders(places, *values):
    """The names of the places that hold any of the values."""
    bodies = {n: body.encode() if isinstance(body, str) else body for n, body in places.items()}
    return [name for name, body in bodies.items() if any(each.encode() in body for each in values)]
