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
    """Signs in with `link`, in a new context, which has cookies and a cache of its own."""
    page = new_tab(browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options))
    page.goto(link)
    page.wait_for_url(lands)
    return page


@contextmanager
def signed_in(browser, link, lands="**/inbox"):
    """Yields a context for many tests to share. A tab costs less than half of a new context."""
    page = open_page(browser, link, lands)
    page.close()
    with page.context as context:
        yield context


@contextmanager
def tab_for_a_test(context):
    """Yields a blank tab. Afterwards the context has no tabs, and its cookies are as they were."""
    cookies = context.cookies()
    yield new_tab(context)
    for page in context.pages:
        page.close()
    context.clear_cookies()
    context.add_cookies(cookies)


def new_tab(context):
    """Opens a tab whose `complaints` gather console errors, which include those of the CSP."""
    page = context.new_page()
    page.complaints = []
    page.on(
        "console", lambda message: message.type == "error" and page.complaints.append(message.text)
    )
    page.on("pageerror", lambda error: page.complaints.append(str(error)))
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
