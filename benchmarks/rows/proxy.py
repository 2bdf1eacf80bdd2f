"""A download from inside a sandbox, through the proxy"""

import itertools
import json
import operator
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.downloads import CLIENT, serving
from benchmarks.installation import COMMAND, installation, noted
from benchmarks.result import Figure, percentile, scaled
from tests.rig.product import Product
from tests.rig.proxy import write_certificate

MEGABYTES, ROUNDS, CONNECTIONS = 1000, 11, 30


class Downloader:
    """An agent that downloads when it is told to: in the sandbox, or with none."""

    def __init__(self, product: Product, servers: list[str], certificate: Path, sandbox: bool):
        name = "sandboxed" if sandbox else "direct"
        self._folder, self._orders = product.board / name, itertools.count()
        self._folder.mkdir()
        product.add_runner(name, command=COMMAND, sandbox=sandbox, hosts=servers)
        terms = {"certificate": str(certificate), "proxied": sandbox, "folder": self._folder}
        product.launch(CLIENT.format(**terms), runner=name)

    def seconds(self, scheme: str, server: str, size: int, times: int) -> float:
        """The median of that many downloads."""
        n, draft = next(self._orders), self._folder / "draft"
        draft.write_text(json.dumps([scheme, server, size, times]))
        draft.rename(self._folder / f"order-{n}")
        return percentile([*noted(self._folder / f"seconds-{n}", times).values()], 50)


def measure(size: float) -> list[Figure]:
    with installation() as product:
        certificate = write_certificate(product.board / "certificate.pem")
        with serving(certificate) as secure, serving(None) as plain:
            both = [Downloader(product, [secure, plain], certificate, s) for s in (True, False)]
            host = product.process("host")
            return [
                figure
                for scheme, server in (("https", secure), ("http", plain))
                for figure in _figures(both, host, scheme, server, scaled(MEGABYTES, size))
            ]


def _figures(
    both: list[Downloader], host: psutil.Process, scheme: str, server: str, megabytes: int
) -> Iterator[Figure]:
    def in_turns(size: int, times: int) -> list[list[float]]:
        """The seconds with the proxy, and those without. The first round only warms up."""
        rounds = [[d.seconds(scheme, server, size, times) for d in both] for _ in range(1 + ROUNDS)]
        return [list(each) for each in zip(*rounds[1:], strict=True)]

    name, began = scheme.upper(), sum(host.cpu_times()[:2])
    proxied, direct = in_turns(megabytes * 10**6, 1)
    cpu = (sum(host.cpu_times()[:2]) - began) / (megabytes / 1000 * (1 + ROUNDS))
    ratios = [*map(operator.truediv, proxied, direct)]
    yield Figure(f"{name} download, direct", megabytes / percentile(direct, 50), "MB/s")
    yield Figure(f"{name} download, through the proxy", megabytes / percentile(proxied, 50), "MB/s")
    yield Figure(
        f"{name} download's time, against direct", percentile(ratios, 50), "×", at_most=1.2
    )
    yield Figure(f"{name} download, the host's CPU for a GB", cpu * 1000, "ms")
    proxied, direct = in_turns(1, CONNECTIONS)
    added = percentile([*map(operator.sub, proxied, direct)], 50)
    yield Figure(f"{name} connection, direct", percentile(direct, 50) * 1000, "ms")
    yield Figure(f"{name} connection, added by the proxy", added * 1000, "ms", at_most=5)
