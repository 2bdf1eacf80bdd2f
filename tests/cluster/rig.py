"""Two servers and three NATS nodes in this namespace, and each host in one of its own."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import httpx2
from pyroute2 import IPRoute

from runtime.embedded.managed_process import free_port
from runtime.embedded.programs import NATS, Programs
from signoff.stack import Stack
from tests.agents.__main__ import leave_the_network
from tests.rig.product import Product, eventually
from tests.rig.proxy import tls_proxy, write_certificate

CORE = "10.77.0.1"


class Cluster(ExitStack):
    def start(self, concurrent_runs=20):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "Use `make cluster`."
        self.links = self.enter_context(IPRoute())
        self.links.addr("add", index=1, address=CORE, prefixlen=32)
        self.core = self.enter_context(Product())
        self.folder, self.processes, self.hosts = self.core.folder, {}, {}
        self.core.home.create()
        database = self.enter_context(Stack(self.core.home, print).database())
        self.servers = [self.enter_context(Product()) for _ in range(2)]
        self.certificate = write_certificate(self.folder / "tls.pem", CORE)
        upstream = ("127.0.0.1", int(self.servers[0].env["SIGNOFF_PORT"]))
        self.url = self.enter_context(tls_proxy(self.certificate, upstream, CORE))
        settings = {
            "SIGNOFF_DATABASE_URL": database,
            "SIGNOFF_NATS_URL": ",".join(self._start_nats(self.servers[0].cli("nats-config"))),
            "SIGNOFF_PUBLIC_URL": self.url,
            "SIGNOFF_MAX_CONCURRENT_RUNS": str(concurrent_runs),
            "SSL_CERT_FILE": str(self.certificate),
        }
        for server in self.servers:
            server.env |= settings
        self.start_server(first := self.servers[0])
        shutil.copytree(first.home.path / "keys", self.servers[1].home.path / "keys")
        self.start_server(self.servers[1])
        return self

    def spawn(self, name, command, **options):
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        self.callback(lambda: (process.kill(), process.wait()))
        self.processes[name] = process
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start_server(self, server):
        def is_ready():
            assert process.poll() is None, self.log(name)
            with suppress(httpx2.TransportError):
                return server.http.get(f"http://127.0.0.1:{port}/readyz").is_success

        name, port = f"server-{self.servers.index(server)}", server.env["SIGNOFF_PORT"]
        process = self.spawn(name, [server.program, "server"], env=server.env)
        eventually(is_ready)
        server.connect()

    def start_host(self, name, *options):
        token = self.servers[1].cli("host", "add", name, *options, "--json")["token"]
        home = self.hosts[name] = self.enter_context(Product())
        env = {"SIGNOFF_URL": self.url, "SIGNOFF_HOST_TOKEN": token}
        env |= home.env | {"SSL_CERT_FILE": str(self.certificate)}
        network = f"10.77.{len(self.hosts)}"
        command = [sys.executable, "-m", "tests.cluster.machine", network, home.program, "host"]
        process = self.spawn(
            name, command, env=env, stdin=subprocess.PIPE, preexec_fn=leave_the_network
        )
        far_end = {"ifname": "cable", "net_ns_pid": process.pid}
        self.links.link("add", ifname=name, kind="veth", peer=far_end)
        [index] = self.links.link_lookup(ifname=name)
        self.links.addr("add", index=index, address=f"{network}.1", prefixlen=24)
        self.plug(name, "up")
        process.stdin.close()
        eventually(lambda: process.poll() is not None or self.host(name)["state"] == "up")
        assert process.poll() is None, self.log(name)
        return token

    def plug(self, name, state):
        self.links.link("set", index=self.links.link_lookup(ifname=name)[0], state=state)

    def host(self, name):
        return next(h for h in self.servers[1].get("/hosts")["items"] if h["name"] == name)

    def serve(self, repository):
        """Gives the URL of a bare copy, and that copy."""
        repository.git("clone", "--bare", ".", bare := self.folder / "served.git")
        where = (
            f"--listen={CORE}",
            f"--port={(port := free_port())}",
            f"--base-path={self.folder}",
        )
        program = f"{repository.git('--exec-path')}/git-daemon"
        self.spawn("git", [program, *where, "--export-all", "--enable=receive-pack"])
        return f"git://{CORE}:{port}/served.git", bare

    def stream(self):
        """The stream of events, as a node that is alive sees it."""
        port = next(
            p for n, p in enumerate(self.monitors) if not self.processes[f"nats-{n}"].poll()
        )
        report = httpx2.get(f"http://127.0.0.1:{port}/jsz?streams=1", trust_env=False)
        [stream] = (s for a in report.json()["account_details"] for s in a.get("stream_detail", ()))
        return stream

    def events(self):
        with self.core.database() as database:
            return database.execute("SELECT count(*) FROM events").fetchone()[0]

    def _start_nats(self, accounts):
        def has_a_leader():
            with suppress(httpx2.TransportError):
                url = f"http://127.0.0.1:{self.monitors[0]}/jsz"
                return httpx2.get(url, trust_env=False).json().get("meta_cluster", {}).get("leader")

        program = Programs(self.core.home.programs, print).require(NATS)
        ports, routes, self.monitors = ([free_port() for _ in range(3)] for _ in range(3))
        for number in range(3):
            settings = {
                "server_name": (name := f"nats-{number}"),
                "listen": f"{CORE}:{ports[number]}",
                "http": f"127.0.0.1:{self.monitors[number]}",
                "tls": dict.fromkeys(("cert_file", "key_file"), str(self.certificate)),
                "jetstream": {"store_dir": str(self.folder / name)},
                "cluster": {
                    "name": "signoff",
                    "listen": f"127.0.0.1:{routes[number]}",
                    "routes": [f"nats://127.0.0.1:{each}" for each in routes],
                },
            }
            lines = (f"{key}: {json.dumps(value)}" for key, value in settings.items())
            (file := self.folder / f"{name}.conf").write_text("\n".join([*lines, accounts]))
            self.spawn(name, [program, "-c", file])
        eventually(has_a_leader)
        return [f"tls://{CORE}:{each}" for each in ports]
