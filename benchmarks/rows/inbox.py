"""Agent asks → it shows in an open inbox"""

import time

from benchmarks.installation import Client, installation, noted
from benchmarks.result import Figure, percentile, scaled
from tests.rig.browser import chromium, open_page

REQUESTS, WARM_UP, REST_SECONDS = 60, 3, 0.4
SCRIPT = """
for n in range({count}):
    time.sleep({rest})
    note({file!r}, n, time.time())
    ask(f'touch {{n}}')
ask('touch end')
"""
WATCH = """() => {
  window.seen = {};
  new MutationObserver(() => {
    for (const item of document.querySelectorAll("#waiting li[id]"))
      seen[item.id] ??= Date.now();
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["id"] });
}"""


def measure(size: float) -> list[Figure]:
    """Until Chromium has the request in the page."""
    count, shown = WARM_UP + scaled(REQUESTS, size, 10), []
    with installation() as product, chromium() as browser:
        client, file = Client(product), product.board / "asked"
        page = open_page(browser, product.post("/signin-links")["url"])
        page.evaluate(WATCH)
        run = product.launch(SCRIPT.format(count=count, rest=REST_SECONDS, file=str(file)))
        for n in range(count):
            noted(file, n + 1)
            time.sleep(0.15)  # Looking sooner would take a core from what is measured.
            request = client.request_of(run)
            item = f"item-{request['id']}"
            page.locator(f"#waiting #{item}").wait_for(state="attached")
            shown.append(page.evaluate("id => seen[id]", item))
            client.answer(request)
        asked = noted(file, count)
    delays = [at - asked[str(n)] * 1000 for n, at in enumerate(shown)][WARM_UP:]
    return [
        Figure("p50", percentile(delays, 50), "ms"),
        Figure("p95", percentile(delays, 95), "ms", at_most=50),
    ]
