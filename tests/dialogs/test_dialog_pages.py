import pytest
from playwright.sync_api import expect

from tests.dialogs.talk import Dialog
from tests.rig.browser import open_page, serious_violations
from tests.rig.product import script


@pytest.mark.drill
def test_a_dialog_with_a_message_sent_mid_turn_outlasts_a_restart_and_lands(own_product, browser):
    product = own_product()
    repository, go = product.repository(), product.board / "go"
    project = product.project(repository, test="test -e notes")
    page = open_page(browser, product.post("/signin-links")["url"])
    page.goto(f"{product.url}/projects/{project}")
    page.get_by_role("button", name="New dialog").click()
    opening = script(f"write('notes', 'one'); say('At ' + 'work.'); until('{go}')")
    page.get_by_label("First message").fill(f"Write the notes\n{opening}")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("log")).to_contain_text("At work.")

    message = script("open('notes', 'a').write(' two'); say('<b>Ad' + 'ded.</b>')")
    page.get_by_role("textbox", name="Message").fill(message)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#sent-1")).to_contain_text("Saved")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("")
    assert (serious_violations(page), page.complaints) == ([], [])

    product.kill("server")
    go.touch()
    product.up()
    expect(page.locator("#sent-1")).to_contain_text("Delivered")
    expect(page.get_by_role("log")).to_contain_text("<b>Added.</b>")
    expect(page.get_by_text("Waiting for a message from")).to_be_visible()

    page.once("dialog", lambda asked: asked.accept())
    page.get_by_role("button", name="End the dialog").click()
    page.get_by_role("link", name="Review the diff").click()
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("button", name="Promote to main").click()
    expect(page.get_by_text("Landed on main as")).to_be_visible()
    assert repository.git("show", "main:notes") == "one two"
    page.context.close()


def test_the_board_leads_to_an_idle_dialog_and_an_agent_is_added_and_run_from_its_tab(
    product, page
):
    run = Dialog.start(product).idle()
    page.goto(f"{product.url}/projects/{run['project_id']}")
    lane = page.get_by_role("region", name="Needs a person")
    expect(lane).to_contain_text(f"Needs {run['awaits_message_from']}")
    expect(lane.get_by_role("link", name="Reply")).to_have_attribute("href", f"/runs/{run.id}")

    page.get_by_role("link", name="Agents").click()
    page.get_by_role("button", name="New agent").click()
    page.get_by_label("Name").fill("audit")
    page.get_by_label("Prompt").fill(script("say('All is ' + 'well.')"))
    page.get_by_label("Schedule").fill("0 0 29 2 *")
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("button", name="Launch", exact=True).click()
    expect(page.get_by_role("row", name="audit")).to_contain_text("Done")
    assert serious_violations(page) == []
    page.get_by_role("link", name="It has given its result").click()
    expect(page.locator("#result")).to_contain_text("All is well.")
    assert page.complaints == []
