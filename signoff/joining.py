"""Joins a host on another machine to an installation."""

import json
import os
from secrets import token_hex
from typing import Any

from domain.refusals import Invalid, Refusal, Unavailable
from runtime import nats_keys
from runtime.embedded.programs import Say
from schemas.api.fleet import Membership
from signoff.client import Client
from signoff.home import Home

FILE = "membership.json"


def join(home: Home, token: str | None, say: Say) -> tuple[Membership, dict[str, Any]]:
    """Returns the host's membership, and its options for connecting to NATS.

    The host asks the server at every start. If the server is down, it uses the last reply.
    """
    if home.read_key("secrets"):
        advice = f"{home.path} is a server's home. Set SIGNOFF_HOME to a folder for the host alone."
        raise Refusal("home_not_empty", advice)
    known = json.loads(home.read_key(FILE) or "{}")
    url, token = os.environ.get("SIGNOFF_URL") or known.get("url"), token or known.get("token")
    if not (url and token):
        advice = "Set SIGNOFF_URL, and SIGNOFF_HOST_TOKEN to what `signoff host add NAME` prints."
        raise Invalid("not_joined", advice)
    home.create()
    key = nats_keys.pair(home.key("host", token_hex))
    try:
        with Client(url, "", seconds=10) as client:
            found = client.post("/hosts/join", token=token.strip(), key=nats_keys.public(key))
        home.write_key(FILE, json.dumps({"url": url, "token": token, "membership": found}))
    except Unavailable as trouble:
        if not (found := known.get("membership")):
            raise
        say(f"{trouble.advice} Going on with the last credentials.")
    membership = Membership.model_validate(found)
    return membership, {"servers": membership.nats, **nats_keys.proof(membership.jwt, key)}
