import pytest

from tests.rig.browser import chromium, open_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, product):
    signed_in = open_page(browser, product.post("/signin-links")["url"])
    yield signed_in
    signed_in.context.close()
