"""How long a second `signoff up` takes, and how much memory an idle installation holds."""

import os
import statistics
import subprocess
import sys
import time

from tests.rig.product import Product, Run

ROUNDS = 5
MB = 2**20


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main():
    with Product() as product:
        product.cli("demo")
        product.connect()
        run = Run(product, product.get("/runs")["items"][0]["id"])
        for _ in range(2):
            run.request().answer("allow").reaches("delivered")
        run.approve().promote()

        starts, imports = [], []
        for _ in range(ROUNDS):
            product.cli("down")
            starts.append(seconds(product.up))
            imports.append(
                seconds(lambda: subprocess.run([sys.executable, "-c", "import fastapi"]))
            )
        for page in ("inbox", "runs", f"runs/{run.id}", f"runs/{run.id}/review"):
            product.http.get(f"{product.url}/{page}").raise_for_status()
        time.sleep(5)
        memory = [each.memory_full_info() for each in product.processes()]

    start = statistics.median(starts)
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}")
    print(f"second `signoff up --detach`  {start:.1f} s, median of {ROUNDS}")
    print(f"  against importing FastAPI   {start / statistics.median(imports):.1f}×")
    print(
        f"idle, {len(memory)} processes, PSS       {sum(each.pss for each in memory) / MB:.0f} MB"
    )
    print(f"  RSS, shared pages repeated  {sum(each.rss for each in memory) / MB:.0f} MB")


if __name__ == "__main__":
    main()
