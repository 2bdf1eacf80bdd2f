import asyncio
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import nats
import psycopg
import pytest

PAGES = ["/inbox", "/runs", "/projects", "/live", "/account", "/people", "/projects/x/members"]
WAYS_IN = {f"/api/v1/signin/{way}" for way in ("password", "invitation", "oidc")}
WAYS_IN |= {"/api/v1/hosts/join"}


@pytest.fixture
def stranger(product):
    with httpx2.Client(base_url=product.url, trust_env=False) as client:
        yield client


def test_the_first_callers_of_the_schema_may_come_together(stranger):
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda _: stranger.get("/openapi.json", timeout=60), range(4))
    assert [reply.status_code for reply in replies] == [200] * 4


def test_every_route_but_the_ways_in_demands_credentials(stranger):
    routes = stranger.get("/openapi.json").json()["paths"]
    calls = [
        (method, re.sub("{.*?}", "x", path))
        for path in routes.keys() - WAYS_IN
        for method in routes[path]
    ]
    assert len(calls) > 25
    for method, path in calls + [("get", page) for page in PAGES]:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            response = stranger.request(method, path, headers=headers)
            assert (response.status_code, response.json()["code"]) == (401, "unauthenticated"), path


@pytest.mark.parametrize("path", ["/api/v1/inbox", "/live"])
@pytest.mark.parametrize(
    "header",
    [
        {"Host": "example.test"},
        {"Host": "localhost:1/inbox?"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_a_token(product, path, header):
    assert product.http.get(product.url + path, headers=header).status_code == 403


def test_a_link_works_once_and_its_cookie_alone_changes_nothing(product, stranger):
    link = product.post("/signin-links")["url"]
    proof = re.search('data-proof="(.*?)"', stranger.get(link).text)[1]
    assert stranger.get(link).status_code == 410
    page = stranger.get("/inbox")
    assert page.status_code == 200 and proof not in page.text
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert stranger.post("/api/v1/tokens", json={"name": "x"}).status_code == 403
    assert stranger.post("/api/v1/signout", headers={"Signoff-Proof": proof}).status_code == 204
    assert stranger.get("/inbox").status_code == 401


def test_a_token_works_until_it_is_revoked(product):
    token = product.cli("token", "create", "script", "--json")
    remote = {
        "SIGNOFF_URL": product.url,
        "SIGNOFF_TOKEN": token["token"],
        "SIGNOFF_HOME": "/nowhere",
    }
    assert "items" in product.cli("inbox", "--json", env=remote)
    assert "every scope" in product.refused("people", "invite", "boss", "--admin", env=remote)
    [listed] = [each for each in product.get("/tokens")["items"] if each["id"] == token["id"]]
    assert listed["scopes"] == ["read", "write"]
    product.cli("token", "revoke", token["id"])
    assert "Send a token" in product.refused("inbox", env=remote)


def test_postgres_and_nats_demand_passwords_on_loopback(product):
    addresses = product.home.addresses()
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(f"postgresql://signoff@127.0.0.1:{addresses.postgres_port}/postgres")
    with pytest.raises(nats.errors.Error, match="Authorization"):
        asyncio.run(nats.connect(f"127.0.0.1:{addresses.nats_port}", allow_reconnect=False))


def test_a_post_with_the_same_key_happens_once(product):
    path, key = f"/projects/{product.project()}/tasks", {"Idempotency-Key": "once"}
    replies = [product.http.post(path, json={"title": "One"}, headers=key).json() for _ in "ab"]
    assert replies[0] == replies[1]
    assert len(product.get(path)["items"]) == 1
    other = product.http.post(path, json={"title": "Two"}, headers=key)
    assert (other.status_code, other.json()["code"]) == (422, "idempotency_key_reused")


@pytest.mark.parametrize("path", ["/tasks/{task}/runs", "/tasks/{task}/comments", "/mcp"])
def test_a_caller_who_hangs_up_before_the_body_is_read_leaves_no_trace(product, path):
    task = product.post(f"/projects/{product.project()}/tasks", title="Left")["id"]
    head = [
        f"POST /api/v1{path.format(task=task)} HTTP/1.1",
        "Host: localhost",
        f"Authorization: {product.http.headers['Authorization']}",
        *([f"Idempotency-Key: {task}"] * ("{task}" in path)),
        "Content-Length: 2",
        "Expect: 100-continue",
    ]
    with socket.create_connection(("127.0.0.1", product.home.addresses().port)) as connection:
        connection.sendall("\r\n".join([*head, "", ""]).encode())
        assert b"100 Continue" in connection.recv(100)
    assert product.get(f"/tasks/{task}")["runs"] == []
    assert not product.bugs()


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b'{"title": " "}',
        b'{"title": "a\\u0000"}',
        b'{"title": "\\ud800"}',
        b"[" * 100_000,
        b" " * 9_000_000,
    ],
    ids=range(6),
)
def test_a_bad_body_gets_a_problem_with_a_code(product, body):
    headers = {"Content-Type": "application/json"}
    response = product.http.post(
        f"/projects/{product.project()}/tasks", content=body, headers=headers
    )
    assert response.status_code in (400, 413, 422)
    assert (
        response.headers["Content-Type"] == "application/problem+json" and response.json()["code"]
    )


@pytest.mark.parametrize("path", ["/signin/password", "/projects/x/tasks", "/runs/x/return"])
def test_a_long_body_is_read_only_from_somebody_who_is_signed_in(stranger, path):
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        response = stranger.post(f"/api/v1{path}", json={"name": "a" * 20_000}, headers=headers)
        assert response.status_code == 413 and "Sign in" in response.json()["detail"]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({f"k{n}": 0 for n in range(20_000)}, "20,000 values"),
        ({"bindings": {f"k{n}": 0 for n in range(20_000)}}, "20,000 values"),
        ({"k" * 100_000: 0}, "not permitted"),
    ],
    ids=range(3),
)
def test_a_huge_mistake_gets_a_short_refusal(product, more, cause):
    response = product.http.post("/tokens", json={"name": "a"} | more)
    assert response.status_code == 422 and cause in response.text and len(response.text) < 1000


def test_headers_have_a_limit_for_each_request_of_a_connection(product):
    for _ in range(3):
        assert product.http.get("/me", headers={"Long": "a" * 60_000}).status_code == 200
    with socket.create_connection(("127.0.0.1", product.home.addresses().port)) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nLong: ".ljust(64 * 1024, b"a"))
        assert b"headers may be 64 KiB" in connection.makefile("rb").read()


def test_a_token_in_a_repositorys_url_is_not_repeated(product):
    url = f"http://ann:tok-canary@127.0.0.1:{product.home.addresses().port}/none.git"
    response = product.http.post("/projects", json={"name": "private", "repository": url})
    assert response.json()["code"] == "fetch_failed"
    assert "tok-canary" not in response.text + product.log("host") + product.log("server")
