"""Teammates. Each has the product's own calls, made as that person."""

import copy
import re

import httpx2

from domain.access import SCOPES
from tests.rig.product import numbers

PASSWORD = "correct horse battery"


def holding(product, token):
    """The same installation, called with another token."""
    seen = copy.copy(product)
    headers = {"Authorization": f"Bearer {token}"}
    seen.http = httpx2.Client(
        base_url=product.http.base_url, headers=headers, timeout=60, trust_env=False, verify=False
    )
    seen.env = product.env | {"SIGNOFF_URL": product.url, "SIGNOFF_TOKEN": token}
    return seen


def whole_token(person, name="whole", **terms):
    """A new token with every scope, as the API gives it."""
    return person.post("/tokens", name=name, **{"scopes": SCOPES} | terms)


def code_of(link):
    return httpx2.URL(link).params["code"]


class Visitor(httpx2.Client):
    """Keeps cookies and the proof as a browser does, and calls from an address of its own."""

    def __init__(self, url, verify=False, address=None):
        number = next(numbers)
        self.address = address or f"127.1.{number // 250}.{number % 250 + 1}"
        transport = httpx2.HTTPTransport(local_address=self.address, verify=verify)
        super().__init__(base_url=url, transport=transport, timeout=60, trust_env=False)

    def sign_in(self, name, password=PASSWORD):
        return self._keep(
            self.post("/api/v1/signin/password", json={"name": name, "password": password})
        )

    def accept(self, link, password=PASSWORD):
        body = {"code": code_of(link), "password": password}
        return self._keep(self.post("/api/v1/signin/invitation", json=body))

    def open(self, url):
        return self._keep(self.get(url))

    @property
    def name(self):
        """Whom the API takes this browser for, if anybody."""
        return self.get("/api/v1/me").json().get("name")

    def _keep(self, response):
        if proof := re.search('proof"?[=:]"(.*?)"', response.text):
            self.headers["Signoff-Proof"] = proof[1]
        return response


def refusal(response):
    return response.status_code, response.json()["code"]


def invite(product, **more):
    """Gives the new person's name and link."""
    name = f"guest{next(numbers)}"
    return name, product.post("/people", name=name, **more)["url"]


def teammate(product, role=None, project=None, **more):
    """A new person, who has accepted an invitation and holds a token. `name` is theirs."""
    name = f"{role or 'person'}{next(numbers)}"
    link = product.post("/people", name=name, roles={project: role} if role else {}, **more)["url"]
    accepted = {"code": code_of(link), "password": PASSWORD, "token_name": "laptop"}
    person = holding(product, product.post("/signin/invitation", **accepted)["token"])
    person.name = name
    return person
