import subprocess
import sys

from playwright.sync_api import expect

from tests.rig.browser import open_page, press, serious_violations
from tests.rig.product import Product
from tests.rig.repository import Repository


def test_the_demo_goes_from_sign_in_to_a_commit_on_main(browser):
    with Product() as product:
        demo = product.cli("demo", "--json")
        page = open_page(browser, demo["signin"])
        expect(
            page.get_by_role("heading", name="Allow the agent to run this command?")
        ).to_be_visible()
        expect(page.get_by_text("Scripted, no model")).to_be_visible()
        assert serious_violations(page) == []
        press(page, "a")

        expect(
            page.get_by_role("heading", name="Allow the agent to change 1 file?")
        ).to_be_visible()
        expect(page.locator("tr.add").first).to_contain_text("divmod")
        page.get_by_role("button", name="Allow once").first.click()

        page.get_by_role("link", name="Review page").click()
        expect(page.locator("tr.add").first).to_contain_text("divmod")
        expect(page.get_by_role("list", name="Evidence")).to_contain_text("Exit 0, measured")
        expect(page.get_by_role("button", name="Promote to main")).to_be_disabled()
        assert serious_violations(page) == []
        page.get_by_role("button", name="Approve").click()
        page.get_by_role("button", name="Promote to main").click()
        expect(page.get_by_text("Landed on main as")).to_be_visible()

        page.get_by_role("link", name="Activity").click()
        expect(page.get_by_role("log")).to_contain_text("The shares now add up to the bill.")
        assert serious_violations(page) == []
        assert page.complaints == []
        page.context.close()

        sample = Repository(demo["repository"])
        assert sample.git("log", "-1", "--format=%s", "main").startswith("Fix the failing test")
        assert sample.git("status", "--porcelain") == ""
        assert subprocess.run([sys.executable, "-m", "unittest"], cwd=sample.path).returncode == 0
