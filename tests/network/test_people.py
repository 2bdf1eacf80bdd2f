"""What a person sees of the network, on the pages and in the CLI."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from domain.network import Traffic
from domain.refusals import Invalid
from schemas.network import by_host
from schemas.setup_file import read_setup
from tests.family.test_orchestrator import orchestrate
from tests.network.site import DOWNLOAD
from tests.network.test_runs import FETCH, launch
from tests.rig.browser import open_page, press, serious_violations, visit_live
from tests.rig.people import teammate


def test_a_member_answers_the_card_and_an_admin_keeps_the_list(browser, product):
    file = json.dumps({"network": ["file.test"]})
    project = product.project(product.repository({".signoff.yaml": file}))
    code = "say(patiently('http://paste.test/')); say(patiently('http://docs.test/'))"
    run, member = launch(product, code, project), teammate(product, "member", project)
    page = open_page(browser, member.post("/signin-links")["url"])
    visit_live(page, f"{product.url}/inbox/{run.request('network').id}")
    expect(page.locator("#ask")).to_have_text("Allow the agent to reach this host?")
    for words in ("paste.test", "does not list this host", "can receive the project's code"):
        expect(page.locator(".subject")).to_contain_text(words)
    expect(page.get_by_role("button", name="Allow for the project")).to_be_disabled()
    assert serious_violations(page) == []
    page.get_by_label("Reason for a denial").fill("Not there.")
    page.get_by_label("Reason for a denial").blur()
    with page.expect_navigation():
        press(page, "d")
    assert page.complaints == []
    page.context.close()

    page = open_page(browser, product.post("/signin-links")["url"])
    visit_live(page, f"{product.url}/runs/{run.id}")
    expect(page.locator(".asking figure")).to_contain_text("docs.test")
    expect(page.locator("[inert]")).to_have_count(0)
    page.get_by_role("button", name="Allow for the project").click()
    page.get_by_role("link", name="Review the diff").click()
    assert "Not there." in run.said
    for words in ("paste.testDenied", "docs.testAllowed for this Run", "bytes sent"):
        expect(page.locator("#network")).to_contain_text(words)

    visit_live(page, f"{product.url}/projects/{project}/settings")
    hosts, field = page.locator(".hosts li"), page.get_by_label("Allow a host")
    expect(hosts).to_contain_text(["docs.test", "file.test"])
    field.fill("https://db.test/x")
    field.press("Enter")
    expect(page.locator("#allow-host [data-error]")).to_contain_text("Write db.test.")
    field.fill("db.test:5432")
    field.press("Enter")
    expect(page.locator("#named-hosts")).to_have_text("file.test, db.test:5432")
    page.get_by_role("button", name="Remove docs.test").click()
    expect(hosts).to_contain_text(["db.test:5432", "file.test"])
    expect(hosts).to_have_count(2)
    assert serious_violations(page) == []
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Open the network").click()
    page.get_by_role("button", name="Close the network").click()
    expect(hosts).to_have_count(1)
    page.context.close()


def test_the_cli_keeps_the_list_and_says_what_the_trial_reached(product, site):
    private = f"localhost:{site.port}"
    setup = f"{DOWNLOAD.format('index.test')}; no_proxy= {DOWNLOAD.format(private)}"
    options = ("--name", "listed", "--setup", setup, "--allow-host", "first.test")
    said = product.try_cli("project", "add", product.repository().path, *options).stderr
    assert "reached index.test, which the project now allows" in said
    assert f"--allow-host {private}" in said and "Nothing was kept" not in said

    def shown_after(*options):
        product.cli("project", "set", "-p", "listed", *options)
        return product.cli("project", "show", "-p", "listed")

    changes = ("--remove-host", "first.test", "--allow-host", "*.docs.test", "--network", "closed")
    assert "hosts.allowed: index.test, *.docs.test\n" in shown_after(*changes)
    assert "is no host" in product.refused("project", "set", "-p", "listed", "--allow-host", "a b")
    assert "a setting" in product.refused("project", "set", "-p", "listed", "--allow-host", "open")
    assert "network: open" in shown_after("--network", "open")
    assert "network: closed" in shown_after("--network", "closed")


def test_the_cli_answers_a_set_up_and_shows_its_hosts_in_the_review_and_the_audit(product):
    project = product.project(setup=DOWNLOAD.format("mirror.test"))
    request = (run := launch(product, "", project)).request("network")
    run.wait(lambda: request["parked"])
    card = product.cli("inbox", request.id)
    assert "The set-up wants to reach mirror.test" in card and "2. project: Allow" in card
    assert f"may not be the cause: {DOWNLOAD.format('mirror.test')}" in card
    assert "for the Run alone" in product.refused(
        "answer", request.id, "deny", "--remember", "project"
    )
    product.cli("answer", request.id, "allow", "--remember", "project")
    review = product.cli("inbox", run.request("review").id)
    for shown in (review, product.cli("show", run.id)):
        assert "mirror.test: Allowed by the project's list; " in shown
        assert shown.count("  mirror.test") == 1 and " refused" in shown
    assert "The set-up was parked" in [each["text"] for each in request["trail"]]

    product.cli("audit", "export", "-o", file := product.folder / "run.jsonl", "--run", run.id)
    product.cli("audit", "report", file, "-o", table := file.with_suffix(".csv"))
    rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    *_, total = (row["details"] for row in rows if row["event"] == "run.traffic_recorded")
    sent = max(each["bytes_sent"] for each in run["network"]["traffic"])
    assert sent and total.startswith("Host: mirror.test") and total.endswith(f"sent: {sent}")


def test_a_run_shows_the_hosts_of_its_children(product):
    code = f"{FETCH}patiently('http://child.test/')"
    run = orchestrate(product, f"delegate('a', {code!r})", choices={"mode": "hands-off"})
    run.wait(lambda: "denied" in str(run["network"]["children_traffic"]))
    assert "child.test (by a child): Denied" in product.cli("show", run.id)
    run.do("stop")


def test_a_relaunched_run_shows_the_hosts_of_the_earlier_one(product):
    run = launch(product, "fetch('http://first.test/')", product.project(network=["first.test"]))
    run.request("review")
    run.do("stop")
    run.wait(lambda: run["relaunchable"])
    again = product.post(f"/runs/{run.id}/relaunch")["id"]
    assert "first.test (by an earlier Run): Allowed" in product.cli("show", again)


def test_each_host_has_one_row_and_those_that_were_sent_the_most_come_first():
    def row(host, decision, sent=0):
        return Traffic(host=host, decision=decision, connections=1, bytes_sent=sent)

    own = [
        row("a", "unanswered"),
        row("a", "denied"),
        row("b", "unanswered"),
        row("c", "listed", 5),
    ]
    found = by_host([*own, row("b", "allowed", 4)], [row("b", "allowed", 3)])
    assert [(each.total.host, each.total.decision, each.amounts, each.whose) for each in found] == [
        (
            "b",
            "allowed",
            "2 connections, 7 bytes sent; 1 attempt refused",
            "by this Run and a child",
        ),
        ("c", "listed", "1 connection, 5 bytes sent", ""),
        ("a", "denied", "2 attempts, nothing sent", ""),
    ]


def test_a_file_that_leaves_the_boundary_is_trusted_only_with_a_warning(browser, product):
    def repository(network):
        return product.repository({".signoff.yaml": f"network: {network}"})

    def added(name, network):
        return product.try_cli("project", "add", repository(network).path, "--name", name).stderr

    assert ".signoff.yaml" not in added("plain", "[docs.test]")
    assert "reach unasked: localhost:5432." in added("private", "[docs.test, localhost:5432]")
    refusal = product.refused("project", "set", "-p", "plain", "--remove-host", "docs.test")
    assert ".signoff.yaml" in refusal

    page = open_page(
        browser, product.post("/signin-links")["url"], lands=re.compile("/(inbox|projects)")
    )
    page.goto(f"{product.url}/projects")
    form = page.locator("#add-project")
    form.get_by_label("Name").fill("stranger")
    form.get_by_label("Repository").fill(str(repository("open").path))
    page.once("dialog", lambda dialog: dialog.dismiss())
    form.get_by_role("button").click()
    expect(form.locator("[data-error]")).to_contain_text("opens the network")
    assert "stranger" not in product.cli("project", "list")
    page.once("dialog", lambda dialog: dialog.accept())
    form.get_by_role("button").click()
    expect(page.locator("#network")).to_contain_text("opens the network")
    expect(page.locator("[data-trial]")).not_to_be_empty()
    page.context.close()

    project = product.project(changed := repository("closed"))
    changed.commit({".signoff.yaml": "network: open"})
    assert "opens the network" in launch(product, "", project).request("escalation")["caution"]


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        ("open", "Write `network: open`"),
        ("*.example.test", "put it in quotes"),
        ("localhost: 5432", "drop the space after the colon: localhost:5432"),
        ("'*.test'", "two labels"),
        ("bücher.test", "xn--"),
    ],
)
def test_a_mistaken_entry_is_told_what_to_write(entry, advice):
    with pytest.raises(Invalid, match=advice):
        read_setup(f"network:\n  - {entry}\n".encode())


def test_a_runner_that_names_no_provider_is_added_with_a_warning(product):
    def added(*options):
        arguments = ("runner", "add", "mine", "--no-check", "--json", *options, "--", "true")
        return product.cli(*arguments)["warning"]

    assert "will have to ask" in added()
    assert not added("--env", "API=https://model.test/v1")
    assert not added("--host", "model.test")
    assert "reaches model.test" in product.cli("runner", "list")
