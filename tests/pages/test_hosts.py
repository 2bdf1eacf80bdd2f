import json

from playwright.sync_api import expect

from tests.rig.browser import open_page, serious_violations


def test_a_host_is_capped_labelled_and_drained_from_its_page(own_product, browser):
    product = own_product()
    page, project = open_page(browser, product.post("/signin-links")["url"]), product.project()
    page.goto(f"{product.url}/hosts")
    card = page.locator("#host-local")
    card.get_by_text("Which Runs it takes").click()
    card.get_by_label("Jobs at once").fill("1")
    card.get_by_label("Labels").fill("gpu")
    card.get_by_role("button", name="Save").click()
    expect(card).to_contain_text("0 jobs of 1")
    first = product.launch("ask('one')", project)
    request, second = first.request(), product.launch(project=project)
    assert second["activity"] == "Waiting for a free slot" and not serious_violations(page)
    card.get_by_role("button", name="Drain").click()
    expect(card).to_contain_text("Draining")
    request.answer("allow").reaches("delivered")
    first.request("escalation")
    assert second["status"] == "pending"

    metrics = product.http.get(f"{product.url}/metrics").text
    for line in ("queued_runs 1.0", 'host_up{host="local"} 1.0', "delivery_seconds_count 1.0"):
        assert f"signoff_{line}" in metrics
    assert first.id in [json.loads(line).get("run") for line in product.log("host").splitlines()]
    card.get_by_role("button", name="Take Runs again").click()
    second.request("review")
    assert "nats-config" in product.refused("host", "add", "other")

    assert product.http.get(f"{product.url}/readyz").is_success
    product.kill("nats")
    second.wait(lambda: product.http.get(f"{product.url}/readyz").status_code == 503)
    assert product.http.get(f"{product.url}/healthz").is_success


def test_with_the_host_down_pages_say_so_and_nobody_approves_unseen(own_product, browser):
    product = own_product()
    approved, request = product.launch().approve(), product.launch().request("review")
    page = open_page(browser, product.post("/signin-links")["url"])
    product.kill("host")
    expect(page.get_by_role("link", name="A host is down")).to_be_visible()
    page.goto(f"{product.url}/inbox/{request.id}")
    expect(page.locator("#request .is-bad code", has_text="signoff up")).to_be_visible()
    expect(page.locator("button[name=option]")).to_contain_text("Rework")
    assert approved.do("promote").is_success
    page.goto(f"{product.url}/runs/{approved.id}/review")
    expect(page.locator("#promotion")).to_contain_text("goes on by itself when the host is back")
    product.up()
    approved.reaches("done")
    expect(page.get_by_role("link", name="A host is down")).to_have_count(0)
    page.context.close()
