"""Every route, page and stream of the application, as every kind of caller."""

import re
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import httpx2
import pytest
from fastapi.routing import iter_route_contexts

from tests.rig.application import APPLICATION
from tests.rig.people import teammate, whole_token

SCOPES = ("read", "write", "answer", "admin")
ROLES = ("viewer", "member", "admin", "installation")
ROUTES = [
    f"{method} {route.path.replace('/api/v1', '@')}"
    for route in iter_route_contexts(APPLICATION.routes)
    for method in sorted((route.methods or set()) - {"HEAD"})
]


def read_rules():
    rules = {}
    for line in Path(__file__).with_name("rules.txt").read_text().splitlines():
        if line.startswith("["):
            role, _, scope = line.strip("[]").partition(" ")
        elif line and not line.startswith("#"):
            rules[line] = role, scope
    return rules


RULES = read_rules()


@dataclass
class Caller:
    token: str | None
    role: str | None = None
    """In the project."""
    scopes: tuple = SCOPES
    whole: bool = True
    valid: bool = True

    def expects(self, role, scope):
        """The status and code of its refusal, if it is refused."""
        if role == "public":
            return None
        if not self.valid:
            return 401, "unauthenticated"
        if role in ROLES[:3] and not self.role:
            return 404, "_not_found"
        if role in ROLES and self.role not in ROLES[ROLES.index(role) :]:
            return 403, "role_needed"
        fits = self.whole if scope == "whole" else not scope or scope in self.scopes
        return None if fits else (403, "scope_needed")


class Scene:
    """A project with one of each thing, and nothing that a call with no body could set going."""

    def __init__(self, product):
        self.product, project, other = product, product.project(), product.project()
        run = product.launch(
            "ask('Canary')", project, title="Canary", runner=product.add_runner("x")
        )
        request = run.request()
        run.do("stop")
        product.http.delete("/runners/x")
        open_run = product.launch("ask('Canary')", project, title="Canary")
        self.open_request = open_run.request().id
        name = product.get(f"/projects/{project}")["name"]
        self.names = {
            "projects": [project, name],
            "tasks": [run["task_id"], run["key"]],
            "runs": [run.id, run.id[:8]],
            "requests": [request.id, request.id[:8]],
        }
        self.names["inbox"] = self.names["requests"]
        self.people = {role: teammate(product, role, project) for role in ROLES[:3]}
        self.people |= {"installation": product, None: teammate(product, "admin", other)}
        self.other, self.http = other, httpx2.Client(trust_env=False, timeout=60)
        self.callers = self.new_callers()

    def new_callers(self):
        product, project = self.product, self.names["projects"][0]
        callers = {
            role or "outsider": Caller(whole_token(p)["token"], role)
            for role, p in self.people.items()
        }
        for scope in SCOPES:
            narrow = whole_token(product, scopes=[scope])["token"]
            callers[f"only {scope}"] = Caller(narrow, "installation", ("read", scope), whole=False)
        usual = product.post("/tokens", name="usual")["token"]
        callers["by default"] = Caller(usual, "installation", ("read", "write"), whole=False)
        for name, id, role in (("this", project, "admin"), ("another", self.other, None)):
            narrow = whole_token(product, projects=[id])["token"]
            callers[f"only {name} project"] = Caller(narrow, role, whole=False)
        revoked, leaver = whole_token(product), teammate(product, "admin", project)
        product.http.delete(f"/tokens/{revoked['id']}")
        ended = [revoked["token"], whole_token(leaver)["token"], None]
        product.http.patch(f"/people/{leaver.name}", json={"disabled": True})
        names = ("revoked", "disabled", "no token")
        return callers | {n: Caller(t, valid=False) for n, t in zip(names, ended, strict=True)}

    def call(self, route, caller, subject=""):
        """Of a stream, only the head is read."""
        method, path = route.replace("@", "/api/v1").split()
        path = re.sub("{.*?}", "0", re.sub("{(id|request)}", subject, path))
        headers = {"Authorization": f"Bearer {caller.token}"} if caller.token else {}
        with self.http.stream(method, self.product.url + path, headers=headers) as response:
            endless = response.headers.get("Content-Type", "").startswith("text/event-stream")
            return response.status_code, "" if endless else response.read().decode()


@pytest.fixture(scope="module")
def scene(product):
    return Scene(product)


def test_every_route_has_a_rule_and_every_rule_a_route():
    assert sorted(ROUTES) == sorted(RULES)


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_admits_those_whom_its_rule_names_and_no_others(scene, route):
    role, scope = RULES[route]
    kind = route.split("/")[1]
    names = scene.names[kind] if role in ROLES[:3] else [""]
    callers = scene.new_callers() if "signout" in route else scene.callers
    for who, caller in callers.items():
        status, body = scene.call(route, caller, names[0])
        if refusal := caller.expects(role, scope):
            assert status == refusal[0] and f'{refusal[1]}"' in body, (who, status, body)
        else:
            is_hidden = re.search(r'"(project|task|run|request)_not_found"', body)
            is_refused = status == 401 or re.search(r'"(role|scope)_needed"', body)
            assert status < 500 and not (is_hidden or is_refused), (who, status, body)
        if caller.role is None and role not in ROLES[:3]:
            assert not re.search(
                f"Canary|{scene.names['projects'][0]}|{scene.open_request}", body
            ), who
    for name, unknown in zip(names, (str(uuid4()), "unknown"), strict=True) if names[0] else ():
        hidden, missing = (scene.call(route, callers["outsider"], each) for each in (name, unknown))
        assert hidden == (missing[0], missing[1].replace(unknown, name))


def test_a_viewer_is_shown_what_an_outsider_is_not(scene):
    for route in ("GET @/inbox", "GET @/runs", "GET /runs"):
        assert "Canary" in scene.call(route, scene.callers["viewer"])[1]
