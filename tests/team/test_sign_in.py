"""Invitations, passwords and tokens."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.people import (
    PASSWORD,
    Visitor,
    code_of,
    holding,
    invite,
    refusal,
    teammate,
    whole_token,
)

OTHER = "another long password"


def signed_in(product, name):
    browser = Visitor(product.url)
    assert browser.sign_in(name).is_success
    return browser


def piped(product, lines, *arguments):
    command = [product.program, *arguments]
    return subprocess.run(command, input=lines, env=product.env, capture_output=True, text=True)


def test_an_invitation_survives_previews_and_is_accepted_once(product):
    name, link = invite(product)
    preview = Visitor(product.url)
    assert name in preview.open(link).text and name in preview.open(link).text
    assert not preview.name
    assert refusal(preview.get("/signin", params={"code": code_of(link)})) == (410, "link_used")
    browsers = [Visitor(product.url) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        statuses = pool.map(lambda each: each.accept(link).status_code, browsers)
    assert sorted(statuses) == [200, 410, 410, 410]
    assert [each.name for each in browsers if each.name] == [name]
    assert signed_in(product, name.upper()).name == name


def test_an_invitation_ends_after_seven_days(product):
    name, link = invite(product)
    with product.database() as database:
        sql = "UPDATE credentials SET expires = expires - %s::interval WHERE account_name = %s"
        database.execute(sql, ["6 days 23 hours", name])
        assert Visitor(product.url).open(link).status_code == 200
        database.execute(sql, ["1 hour", name])
    assert refusal(Visitor(product.url).accept(link)) == (410, "link_used")


def test_only_the_newest_link_works_and_it_resets_the_password(product):
    person = teammate(product)
    name = person.name
    before = signed_in(product, name)
    older, newer = (product.post(f"/people/{name}/invitation")["url"] for _ in range(2))
    assert before.name == name
    assert Visitor(product.url).accept(older, OTHER).status_code == 410
    assert Visitor(product.url).accept(newer, OTHER).is_success
    assert not before.name and person.http.get("/me").status_code == 401
    assert refusal(before.sign_in(name)) == (403, "wrong_password")
    assert before.sign_in(name, OTHER).is_success


def test_only_admins_hand_out_ways_in_and_none_to_the_owners_account(product):
    person, admin = teammate(product), teammate(product, admin=True)
    for path in ("/people", f"/people/{admin.name}/invitation"):
        assert refusal(person.http.post(path, json={"name": "x"})) == (403, "role_needed")
    assert refusal(person.http.get(f"/people/{admin.name}/tokens")) == (403, "role_needed")
    assert refusal(admin.http.post("/people/owner/invitation")) == (403, "owner_stays")
    changed = admin.http.patch("/people/owner", json={"email": "admin@example.test"})
    assert refusal(changed) == (403, "owner_stays")


def test_a_repeated_call_shows_no_second_link(product):
    path, key = f"/people/{invite(product)[0]}/invitation", {"Idempotency-Key": "one link"}
    link = product.http.post(path, headers=key).json()["url"]
    assert refusal(product.http.post(path, headers=key)) == (409, "already_issued")
    assert Visitor(product.url).accept(link).is_success


@pytest.mark.parametrize("password", ["eleven char", "x" * 257, "\ud800" * 12], ids=range(3))
def test_an_unfit_password_leaves_the_invitation_open(product, password):
    link, browser = invite(product)[1], Visitor(product.url)
    body = json.dumps({"code": code_of(link), "password": password})
    headers = {"Content-Type": "application/json"}
    reply = browser.post("/api/v1/signin/invitation", content=body, headers=headers)
    assert refusal(reply) == (422, "invalid")
    assert browser.accept(link).is_success


def test_a_password_may_be_any_text_however_it_is_composed(product):
    name, link = invite(product)
    assert Visitor(product.url).accept(link, "caf\u00e9 \0 with milk").is_success
    assert Visitor(product.url).sign_in(name, "cafe\u0301 \0 with milk").is_success


def test_a_wrong_an_unknown_an_invited_and_a_disabled_name_get_one_answer(product):
    known, disabled = teammate(product).name, teammate(product).name
    product.http.patch(f"/people/{disabled}", json={"disabled": True})
    tries = [(known, OTHER), ("no-such", OTHER), (invite(product)[0], ""), (disabled, PASSWORD)]
    replies = [Visitor(product.url).sign_in(*each) for each in tries]
    assert refusal(replies[0]) == (403, "wrong_password")
    assert len({each.text for each in replies}) == 1
    product.http.patch(f"/people/{disabled}", json={"disabled": False})
    assert Visitor(product.url).sign_in(disabled).text == replies[0].text


def test_a_passwords_cookie_alone_changes_nothing(product):
    browser = signed_in(product, teammate(product).name)
    del browser.headers["Signoff-Proof"]
    assert browser.get("/account").status_code == 200
    assert refusal(browser.post("/api/v1/tokens", json={"name": "x"})) == (403, "proof_missing")


def test_parallel_guesses_count_and_lock_out_only_their_address(product):
    name, guesser = teammate(product).name, Visitor(product.url)
    with ThreadPoolExecutor(12) as pool:
        statuses = pool.map(lambda n: guesser.sign_in(name, str(n)).status_code, range(12))
    assert sorted(statuses) == [403] * 5 + [429] * 7
    guesser.headers["X-Forwarded-For"] = "192.0.2.1"
    refused = guesser.sign_in(name)
    assert refusal(refused) == (429, "too_many_attempts")
    assert 0 < int(refused.headers["Retry-After"]) <= 900
    assert signed_in(product, name).name == name


def test_guesses_from_many_addresses_leave_a_known_browser_and_a_new_link_working(product):
    name = teammate(product).name
    known, others = signed_in(product, name), signed_in(product, teammate(product).name)
    for _ in range(20):
        assert Visitor(product.url).sign_in(name, "guess").status_code == 403
    assert others.sign_in(name).status_code == 429
    assert known.sign_in(name).is_success
    assert others.accept(product.post(f"/people/{name}/invitation")["url"]).is_success


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(product):
    person = teammate(product)
    here, there = signed_in(product, person.name), signed_in(product, person.name)
    link = here.post("/api/v1/signin-links").json()["url"]
    assert refusal(here.put("/api/v1/password", json={"new": OTHER})) == (403, "wrong_password")
    assert here.put("/api/v1/password", json={"old": PASSWORD, "new": OTHER}).status_code == 204
    assert (here.name, there.name, there.open(link).status_code) == (person.name, None, 410)
    assert there.sign_in(person.name, OTHER).is_success
    assert here.delete("/api/v1/sessions").status_code == 204
    assert (here.name, there.name) == (None, None)

    events = json.dumps(product.events(f"account/{person.get('/me')['id']}"))
    assert events.count("account.password_set") == 2
    with product.database() as database:
        sealed = str(database.execute("SELECT sealed FROM secrets").fetchall())
    kept = events + sealed + product.log("server")
    assert not any(secret in kept for secret in ("$argon2", PASSWORD, OTHER))


def test_nothing_that_stems_from_a_token_outlasts_it(product):
    issued = whole_token(teammate(product, admin=True), days=1)
    brief, browser = holding(product, issued["token"]), Visitor(product.url)
    assert brief.post("/tokens", name="child", days=365)["expires"] == issued["expires"]
    browser.open(brief.post("/signin-links")["url"])
    grandchild = browser.post("/api/v1/tokens", json={"name": "grandchild"}).json()
    assert grandchild["expires"] == issued["expires"]
    assert refusal(brief.http.post(f"/people/{browser.name}/invitation")) == (403, "token_expires")
    owners = holding(product, whole_token(product)["token"])
    assert refusal(owners.http.put("/password", json={"new": OTHER})) == (403, "token_expires")


def test_revoking_a_token_ends_all_that_stems_from_it(product):
    person, browser = teammate(product), Visitor(product.url)
    leaked = whole_token(person)
    browser.open(holding(product, leaked["token"]).post("/signin-links")["url"])
    grandchild = browser.post("/api/v1/tokens", json={"name": "grandchild"}).json()
    assert person.http.delete(f"/tokens/{leaked['id']}").is_success
    assert holding(product, grandchild["token"]).http.get("/me").status_code == 401
    assert not browser.name
    assert [each["name"] for each in person.get("/tokens")["items"]] == ["laptop"]


def test_the_token_in_the_home_is_not_listed_and_does_not_end(product):
    with product.database() as database:
        sql = "SELECT id FROM credentials WHERE type = 'token' AND label = ''"
        [(id,)] = database.execute(sql).fetchall()
    for path in ("/tokens", "/people/owner/tokens"):
        assert id not in str(product.get(path))
        assert refusal(product.http.delete(f"{path}/{id}")) == (410, "credential_ended")
    assert refusal(product.http.post("/signout")) == (409, "owner_stays")


@pytest.mark.drill
def test_a_person_joins_and_leaves_by_the_cli(product):
    project = product.get(f"/projects/{product.project()}")["name"]
    made = product.cli("people", "invite", "by-cli", "--role", f"{project}=viewer", "--json")
    token = piped(product, f"{PASSWORD}\n", "people", "accept", made["url"]).stdout.strip()
    person = holding(product, token)
    product.cli("people", "role", "by-cli", "member", "--project", project)
    assert f"by-cli: member of {project}" in person.cli("people", "whoami")
    assert piped(person, f"{PASSWORD}\n{OTHER}\n", "people", "password").returncode == 0
    assert piped(person, OTHER, "people", "login", "by-cli").stdout.startswith("so_")
    terms = ("--scope", "read,write", "--project", project, "--days", 2)
    ci = person.cli("token", "create", "ci", *terms, "--json")
    listed = " ".join(product.cli("token", "list", "--of", "by-cli").split())
    assert f"ci read,write {project} until {ci['expires'][:10]}" in listed
    product.cli("people", "disable", "by-cli")
    assert "by-cli - disabled" in " ".join(product.cli("people", "list").split())
    assert person.http.get("/me").status_code == 401
