"""Agent asks → it shows in an open inbox"""

import time

from benchmarks.installation import Client, installation, noted
from benchmarks.result import Figure, percentile, scaled
from tests.rig.browser import chromium, open_page

REQUESTS, WARM_UP, REST_SECONDS = 40, 3, 0.4
SCRIPT = """
for n in range({count}):
    time.sleep({rest})
    if {edits}:
        open(f'file-{{n}}', 'w').close()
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
    """Until Chromium has the request in the page. After an edit, the host snapshots it first."""
    count, figures = WARM_UP + scaled(REQUESTS, size, 10), []
    with installation() as product, chromium() as browser:
        project, client = product.project(), Client(product)
        page = open_page(browser, product.post("/signin-links")["url"])
        page.evaluate(WATCH)
        for name, edits in (("tree unchanged", False), ("after an edit", True)):
            file, shown = product.board / name, []
            code = SCRIPT.format(count=count, rest=REST_SECONDS, edits=edits, file=str(file))
            run = product.launch(code, project)
            for n in range(count):
                noted(file, n + 1)
                time.sleep(0.15)  # Looking sooner would take a core from what is measured.
                request = client.request_of(run)
                item = f"item-{request['id']}"
                page.locator(f"#waiting #{item}").wait_for(state="attached")
                shown.append(page.evaluate("id => seen[id]", item))
                client.answer(request)
            run.do("stop")
            asked = noted(file, count)
            delays = [at - asked[str(n)] * 1000 for n, at in enumerate(shown)][WARM_UP:]
            figures += [
                Figure(f"{name}, p50", percentile(delays, 50), "ms"),
                Figure(f"{name}, p95", percentile(delays, 95), "ms", at_most=50),
            ]
    return figures
