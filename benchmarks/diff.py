"""What the first screen of a long diff costs, against that of a short one."""

import statistics
import time

from tests.rig.browser import chromium, open_page
from tests.rig.changes import Change
from tests.rig.product import Product

ROUNDS, RATIO_MAX = 9, 3
BODY = "".join(f"def step_{n}(value):\n    return value + {n}\n" for n in range(20))


def files_changed(product, count):
    """Of every ten files, eight are edited, one is new, and one is moved and edited."""
    before, after = {}, {}
    for n in range(count):
        name, text = f"package_{n // 50:03}/module_{n:04}.py", f"# Module {n}\n{BODY}"
        edited = text.replace("value + 7", f"value * {n}")
        if n % 10 != 0:
            before[name] = text
        after |= (
            {name: None, name.replace(".py", "_moved.py"): edited}
            if n % 10 == 1
            else {name: edited}
        )
    return Change(product, before, after)


def lock_file(product):
    lines = [f"package-{n:07} 1.0.0 sha256:{n:023}\n" for n in range(380_000)]
    updated = (
        line.replace("1.0.0", "1.0.1") if n % 40 == 0 else line for n, line in enumerate(lines)
    )
    return Change(product, {"big.lock": "".join(lines)}, {"big.lock": "".join(updated)})


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def main():
    """Signoff caches no diff, so each load derives it from git again."""
    with Product() as product, chromium() as browser:
        product.start()
        diffs = {
            "50 files": files_changed(product, 50),
            "5,000 files": files_changed(product, 5000),
            "a 20 MB lock file": lock_file(product),
        }
        page = open_page(browser, product.post("/signin-links")["url"])

        def fetch(url):
            product.http.get(url).raise_for_status()

        def draw(url):
            page.goto(url)
            page.locator(".file[data-viewed]").first.wait_for()

        def unfold():
            page.get_by_role("button", name="big.lock").click()
            page.locator("tr.add").first.wait_for()

        served, drawn, unfolded = {name: [] for name in diffs}, {name: [] for name in diffs}, []
        for _ in range(ROUNDS):
            for name, change in diffs.items():
                page.goto("about:blank")
                served[name].append(seconds(fetch, change.url))
                drawn[name].append(seconds(draw, change.url))
            unfolded.append(seconds(unfold))

    print(f"{f'first screen, median of {ROUNDS}':28}{'served':>10}{'drawn':>10}")
    medians = {name: [statistics.median(each[name]) for each in (served, drawn)] for name in diffs}
    for name, times in medians.items():
        print(f"{name:28}" + "".join(f"{each * 1000:7.0f} ms" for each in times))
    ratios = [a / b for a, b in zip(medians["5,000 files"], medians["50 files"], strict=True)]
    print(f"{f'5,000 to 50, at most {RATIO_MAX}×':28}" + "".join(f"{r:9.1f}×" for r in ratios))
    print(f"{'unfolding the lock file':38}{statistics.median(unfolded) * 1000:7.0f} ms")


if __name__ == "__main__":
    main()
