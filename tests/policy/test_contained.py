"""The contained mode, on real services. A site on loopback stands in for every `.test` host."""

import pytest
from playwright.sync_api import expect

from tests.network.site import NO_LOOKUPS, serving
from tests.policy.test_modes import asking, heard
from tests.rig.product import Product

WORK = """
import urllib.request

def use(title, kind, **input):
    return ask(title, kind=kind, rawInput=input)

def fetch(url):
    return use("Fetch " + url, "fetch", url=url)

def post(text):
    named = {"claudeCode": {"mcpServer": {"name": "chat"}, "toolName": "mcp__chat__send"}}
    return ask(text, kind="other", _meta=named)

answers = [ask("rm -rf README.md; sudo frobnicate"), ask("git push")]
answers += [use("Search " + word, "fetch", query=word) for word in ("fig", "plum")]
answers += [post("Hello"), post("Again")]
answers += [fetch(f"http://{name}.test/") for name in ("listed", "docs", "docs", "bad", "bad")]
write("heard", " ".join([*answers, urllib.request.urlopen("http://docs.test/").read().decode()]))
"""


@pytest.fixture(scope="module")
def product():
    with serving() as site, Product() as own:
        own.env |= NO_LOOKUPS | {"HTTP_PROXY": f"http://127.0.0.1:{site.port}"}
        own.start().add_runner("sealed", writable=[])
        yield own
        assert not own.bugs(), own.bugs()


def test_a_new_project_asks_only_about_what_leaves_the_sandbox_and_only_once(product):
    project = product.project(mode=None, network=["listed.test"])
    product.cli("policy", "add", "deny", "git push", "-p", project)
    run = product.launch(WORK, project, runner="sealed")
    assert (run["mode"], run["boundary_gap"]) == ("contained", None)
    for scope in ("web search", "chat: send"):
        assert run.request()["why"]["grant"] == [scope]
        run.request().answer("allow", remember="conversation")
    for host, option in (("docs.test", "allow"), ("bad.test", "deny")):
        assert f"holds for {host}" in run.request()["why"]["reasons"][-1]
        assert run.request()["why"]["decides_hosts"]
        run.request().answer(option)

    assert heard(run) == "allow deny " + "allow " * 7 + "deny deny hello"
    assert [by for _, _, by in run.calls()][:11] == [
        *("mode contained", "project rule: deny git push"),
        *("owner", "grant: web search", "owner", "grant: chat: send"),
        *("mode contained", "owner", "mode contained", "owner", "an earlier answer"),
    ]


def test_a_run_without_its_boundary_asks_as_run_it_yourself_and_says_why(product, page):
    project = product.project(mode=None, network="open")
    run = product.launch(asking("pytest", "curl localhost:$PORT"), project, runner="sealed")
    request, why = run.request(), "The project's network is open, so contained decides as run-it"
    assert request["title"] == "curl localhost:$PORT"
    for said in (request["why"]["reasons"][-1], run["boundary_gap"], product.cli("show", run.id)):
        assert why in said
    assert "contained        ask" in product.cli("policy", "explain", "rm a", "-p", project)
    page.goto(f"{product.url}/runs/{run.id}")
    expect(page.locator("#boundary-gap")).to_contain_text(why)

    product.cli("mode", run.id, "hands-off")
    assert heard(run) == "allow allow" and run["boundary_gap"] is None
    assert "Its network is open" in product.cli("show", run.id)
    expect(page.get_by_text("Open network", exact=True)).to_be_visible()


def test_run_it_yourself_lets_an_agent_call_its_own_loopback(product):
    run = product.launch(asking("curl localhost:$PORT", "mise run test"), mode="run-it-yourself")
    assert heard(run) == "allow allow"
