from playwright.sync_api import expect

from tests.rig.browser import serious_violations


def test_a_command_is_tried_against_the_rules_on_their_page(page, product):
    page.goto(f"{product.url}/projects/{product.project()}/approvals")
    page.get_by_label("Effect").select_option("deny")
    page.get_by_label("Command or tool").fill("git push *")
    page.get_by_role("button", name="Add rule").click()
    expect(page.get_by_role("listitem").filter(has_text="git push *")).to_be_visible()

    command = 'git push origin "<b>main</b>"'
    page.get_by_label("Command", exact=True).fill(command)
    page.get_by_role("button", name="Try", exact=True).click()
    expect(page.locator("#tried")).to_contain_text(command)
    expect(page.locator("#tried dd").first).to_contain_text("project rule: deny git push *")
    expect(page.get_by_label("Command", exact=True)).to_have_value(command)
    assert serious_violations(page) == []
