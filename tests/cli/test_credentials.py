"""The CLI sends a credential only to its own server, and the owner's token can be replaced."""

import asyncio
import socketserver
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

from runtime.embedded import postgres
from runtime.embedded.managed_process import is_free
from signoff.home import Home
from tests.assistants.test_mcp import call, connected
from tests.rig.people import Visitor, holding, refusal, teammate
from tests.rig.product import Product, eventually

ASK_FOR_A_PLAIN_PASSWORD = b"R" + struct.pack("!II", 8, 3)


@contextmanager
def other_program(port, reply=b""):
    """Listens on the port, and gives its port and the list of all that it is sent."""
    heard = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            heard.append(self.request.recv(65536))
            if reply:
                self.request.sendall(reply)
                heard.append(self.request.recv(65536))

    class Server(socketserver.TCPServer):
        allow_reuse_address = True

    with Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server.server_address[1], heard
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def product():
    """Its home has a longer path than a socket's address can hold."""
    with Product() as own:
        own.home = Home(own.folder / ("long " * 25) / "home")
        own.env["SIGNOFF_HOME"] = str(own.home.path)
        yield own.start()


def test_another_program_on_the_port_is_sent_nothing(product):
    async def use_mcp():
        async with connected(product, token, "stdio") as client:
            return await call(client, "list_projects")

    port, token = product.home.addresses().port, product.post("/tokens", name="ci")["token"]
    product.kill("server")
    eventually(lambda: is_free(port))
    with other_program(port) as (_, heard):
        for command in (["restart"], ["up", "-d"], ["status"], ["doctor"], ["signin"], ["inbox"]):
            assert product.try_cli(*command).returncode == 1
        for url in ("", product.url, f"http://localhost:{port}/"):
            named = {"SIGNOFF_URL": url, "SIGNOFF_TOKEN": token}
            assert "does not answer" in product.refused("inbox", env=named)
        assert "not_running" in str(asyncio.run(use_mcp()))
        assert heard == []
        product.refused("inbox", env=named | {"SIGNOFF_HOME": "/nowhere"})
        assert token.encode() in heard[0]  # It would have heard a token that was sent.
    product.up()
    assert "not_running" not in str(asyncio.run(use_mcp()))


def test_a_program_that_takes_the_port_during_a_restart_is_sent_nothing(product):
    port = product.home.addresses().port
    with ThreadPoolExecutor(1) as thread:
        restart = thread.submit(product.refused, "restart")
        eventually(lambda: is_free(port))
        with other_program(port) as (_, heard):
            assert f"Port {port} is in use" in restart.result()
            assert heard == []
    product.up()


def test_no_token_crosses_the_network_in_the_clear(product):
    remote = {"SIGNOFF_URL": "http://example.test", "SIGNOFF_TOKEN": "so_x"}
    assert "Use https" in product.refused("inbox", env=remote)


def test_another_program_on_the_port_of_postgres_is_not_sent_the_password():
    with other_program(0, ASK_FOR_A_PLAIN_PASSWORD) as (port, heard):
        url = postgres.url(port, "canary")
        with pytest.raises(psycopg.OperationalError):
            psycopg.connect(url, gssencmode="disable")
        assert b"canary" not in b"".join(heard)
        with pytest.raises(psycopg.OperationalError):
            psycopg.connect(url.partition("&")[0], gssencmode="disable")
        assert b"canary" in b"".join(heard)


def test_rotating_ends_the_owners_token_and_all_that_was_made_with_it(product):
    old, browser = product.home.read_key("token"), Visitor(product.url)
    made = product.post("/tokens", name="made")["token"]
    browser.open(product.post("/signin-links")["url"])
    admin = teammate(product, admin=True)
    assert refusal(product.http.post("/tokens/rotate")) == (403, "home_needed")
    assert "Only the owner" in admin.refused("token", "rotate")
    assert browser.name == "owner"

    printed = product.cli("token", "rotate")
    assert product.home.read_key("token") not in (old, None) and "so_" not in printed
    for token in (old, made):
        assert holding(product, token).http.get("/me").status_code == 401
    assert not browser.name and admin.get("/me")
    product.connect()
    assert product.get("/me")["name"] == product.cli("people", "whoami", "--json")["name"]
