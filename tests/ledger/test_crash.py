"""An answer outlives the server and the host, and its agent hears it exactly once.

tests/recovery has many more crashes, and runs with the drills.
"""

import pytest
from playwright.sync_api import expect

from tests.recovery.witness import Witness
from tests.rig.browser import open_page, press, visit_live


def test_each_answer_is_heard_once_though_the_server_and_the_host_are_killed(own_product):
    product = own_product()
    witness = Witness(product, "request('deploy'); request('deploy'); request('deploy')")
    run, first = witness.run, witness.run.request()

    # The answer is saved, and then both die before it is sent. The recovered agent asks again.
    product.kill("host")
    first.answer("allow")
    product.kill("server")
    product.up()
    assert first.reaches("undelivered").code == "session_ended"
    assert witness.notes == []
    assert run.reaches("crashed").do("recover").is_success
    first.reaches("reused")
    second = run.request()
    assert witness.notes == ["deploy: allow"]

    # The server dies with this answer on its way. The host may take that order, or the order may
    # lapse first. Either way the next server sends it again, and the agent hears it once.
    with product.frozen("host"):
        second.answer("deny")
        product.kill("server")
    product.up()
    second.reaches("delivered")

    run.request().answer("allow")
    assert witness.finishes() == ["deploy: allow", "deploy: deny", "deploy: allow"]


@pytest.mark.drill
def test_the_card_follows_an_answer_through_a_retry_and_the_servers_death(own_product, browser):
    product = own_product()
    witness = Witness(product, "request('deploy')")
    request = witness.run.request()
    page = open_page(browser, product.post("/signin-links")["url"])
    visit_live(page, f"{product.url}/inbox/{request.id}")
    card, pill = page.locator(f"#delivery-{request.id}"), page.locator("#liveness")
    with product.frozen("host"):
        press(page, "d")
        expect(card).to_contain_text("Answer saved, delivery pending")
        expect(card).to_contain_text("delivery_unavailable")
        card.get_by_role("button", name="Retry").click()
        expect(card).to_contain_text("owner pressed Retry")
        product.kill("server")
        expect(pill).to_contain_text("Reconnecting")
    product.up()
    witness.has_noted("deploy: deny")
    expect(pill).to_have_text("Live")
    expect(card).to_contain_text("Answer delivered")
    page.context.close()
    assert witness.finishes() == ["deploy: deny"]
