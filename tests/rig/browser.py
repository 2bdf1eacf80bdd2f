import shutil
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    """The one on the PATH, or else Playwright's own. The headless shell draws no window."""
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


def open_page(browser, link, lands="**/inbox", **options):
    """`page.complaints` gathers console errors, which include those of the CSP."""
    page = browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options).new_page()
    page.complaints = []
    page.on(
        "console", lambda message: message.type == "error" and page.complaints.append(message.text)
    )
    page.on("pageerror", lambda error: page.complaints.append(str(error)))
    page.goto(link)
    page.wait_for_url(lands)
    return page


def visit_live(page, url):
    page.goto(url)
    expect(page.locator("#liveness")).to_have_text("Live")
    return page


def press(page, key):
    """As a person would: once the decision has been on the page for a moment."""
    expect(page.locator("#liveness")).to_have_text("Live")
    letter = key.removeprefix("Shift+")
    expect(page.locator(f"fieldset:not([inert]) [data-key={letter}]")).to_be_visible()
    page.keyboard.press(key)


def serious_violations(page):
    found = Axe().run(page).response["violations"]
    return [
        (each["id"], each["nodes"][0]["html"])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]
