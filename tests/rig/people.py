"""Teammates. Each has the product's own calls, made as that person."""

import copy
import re

import httpx2

from tests.rig.product import numbers


def holding(product, token):
    """The same installation, called with another token."""
    seen = copy.copy(product)
    headers = {"Authorization": f"Bearer {token}"}
    seen.http = httpx2.Client(
        base_url=product.http.base_url, headers=headers, timeout=60, trust_env=False, verify=False
    )
    seen.env = product.env | {"SIGNOFF_URL": product.url, "SIGNOFF_TOKEN": token}
    return seen


def teammate(product, role=None, project=None, **more):
    """A new person, who has accepted an invitation and made a token. `name` is theirs."""
    name = f"{role or 'person'}{next(numbers)}"
    link = product.post("/people", name=name, roles={project: role} if role else {}, **more)["url"]
    with httpx2.Client(base_url=product.url, trust_env=False, verify=False) as browser:
        proof = {"Signoff-Proof": re.search('data-proof="(.*?)"', browser.get(link).text)[1]}
        token = browser.post("/api/v1/tokens", json={"name": "laptop"}, headers=proof).json()
    person = holding(product, token["token"])
    person.name = name
    return person
