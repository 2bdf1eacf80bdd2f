"""One job's way out of its sandboxes: the proxy, and the ports that are forwarded."""

import os
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path

from domain.network import ANY_HOST, Access, Destination, hosts_in_urls
from runtime.host.context import INDEX_SETTINGS, HostContext
from runtime.host.journal import Journal
from runtime.host.network import proxy
from runtime.host.network.firewall import Firewall
from runtime.host.network.listeners import Handler, listening
from runtime.host.network.meter import Meter
from runtime.host.network.proxy_settings import PROXY, using_the_proxy
from runtime.host.network.requests import NetworkRequests
from runtime.host.network.resolver import Resolver
from runtime.host.network.upstream import proxy_variables
from runtime.host.sandbox.sandbox import SandboxSpec
from schemas.host.orders import Agent, JobId
from schemas.mask import Mask

HOSTS_FILE = Path("/etc/hosts")
FIRST_ALIAS = IPv4Address("127.1.0.1")
FIRST_UNPRIVILEGED_PORT = 1024


@dataclass
class Egress:
    access: Access
    requests: NetworkRequests
    meter: Meter
    context: HostContext
    mask: Mask
    resolver: Resolver = field(default_factory=Resolver)
    refusals: dict[str, str] = field(default_factory=dict)
    """The reason why each host was refused, since a program's own output seldom gives it."""

    @classmethod
    def of(cls, job: JobId, journal: Journal, context: HostContext, mask: Mask) -> "Egress":
        return cls(Access(), NetworkRequests(job, journal), Meter(job, journal), context, mask)

    @asynccontextmanager
    async def added_to(
        self,
        spec: SandboxSpec,
        agent: Agent | None = None,
        served: Mapping[Destination, Handler] = {},
    ) -> AsyncIterator[SandboxSpec]:
        """Yields a spec that reaches what the job may, and for an agent also its provider.

        `served` is what the host serves for this process on its own loopback. A private network
        gets the same services, at the same addresses.
        """
        if self.access.is_open or not spec.sandboxed:
            self.meter.count(ANY_HOST, "open")
            yield replace(spec, shares_network=True)
            return
        firewall = self._firewall(agent)
        forwards = _forwards((*firewall.configured, *self.access.listed))
        handlers: dict[Destination, Handler] = {
            inside: partial(proxy.forward, firewall, to) for inside, to in forwards.items()
        }
        handlers |= {**served, PROXY: partial(proxy.serve, firewall, self.mask)}
        spec = using_the_proxy(spec)
        with ExitStack() as files:
            aliases = [f"{at.host} {to.host}\n" for at, to in forwards.items() if not to.address]
            if aliases:
                temp = self.context.sandbox.temp
                hosts = files.enter_context(tempfile.NamedTemporaryFile("w", dir=temp, buffering=1))
                hosts.write("".join(aliases) + _without_names(forwards.values()))
                spec = replace(spec, replaced={**spec.replaced, HOSTS_FILE: Path(hosts.name)})
            async with listening(spec, handlers) as connected:
                yield connected

    def _firewall(self, agent: Agent | None) -> Firewall:
        """Builds one sandbox's firewall.

        For an agent, its runner's own proxy variables count first.
        """
        variables = agent.config.env | agent.secrets if agent else {}
        provider = agent.config.provider_hosts(agent.secrets) if agent else ()
        indexes = hosts_in_urls(os.environ.get(name, "") for name in INDEX_SETTINGS)
        return Firewall(
            self.access,
            configured=(*provider, *indexes),
            for_agent=bool(agent),
            proxy_variables=proxy_variables(variables),
            requests=self.requests,
            meter=self.meter,
            resolver=self.resolver,
            refusals=self.refusals,
            hold_seconds=self.context.network_hold_seconds,
        )


def _without_names(services: Iterable[Destination]) -> str:
    """Returns the machine's /etc/hosts without the names of the forwarded services."""
    names = {each.host for each in services if not each.address}
    lines = HOSTS_FILE.read_text(errors="replace").splitlines()
    return "".join(" ".join(w for w in line.split() if w not in names) + "\n" for line in lines)


def _forwards(entries: Iterable[str]) -> dict[Destination, Destination]:
    """Maps each address inside the sandbox to the service that it leads to.

    Each name gets a loopback address of its own, which the sandbox finds in its /etc/hosts.
    """
    services = [Destination.parse(each) for each in entries if not each.startswith("*.")]
    names = list(dict.fromkeys(each.host for each in services))
    forwards: dict[Destination, Destination] = {}
    for each in services:
        inside = each.address or FIRST_ALIAS + names.index(each.host)
        can_listen = inside.is_loopback and inside.version == 4
        if can_listen and (each.port or 0) >= FIRST_UNPRIVILEGED_PORT:
            forwards.setdefault(Destination(str(inside), each.port), each)
    return forwards
