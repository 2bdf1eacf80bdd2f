"""Health checks for load balancers, and metrics for Prometheus."""

import asyncio
from collections.abc import Iterator

from fastapi import APIRouter, Request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from starlette.responses import PlainTextResponse, Response

from domain.admission import ADMISSION, Admission
from domain.fleet import FLEET, Fleet
from domain.installation import THIS
from domain.refusals import Unavailable
from web.call import Monitor, Services, services_of

router = APIRouter()
READY_SECONDS = 3


@router.get("/healthz")
async def alive() -> PlainTextResponse:
    return PlainTextResponse("ok\n")


@router.get("/readyz")
async def ready(request: Request) -> PlainTextResponse:
    """Succeeds if the server reaches PostgreSQL and NATS, and its read models have caught up."""
    services = services_of(request)
    try:
        async with asyncio.timeout(READY_SECONDS):
            await services.ledger.execute(lambda tx: None)
    except TimeoutError:
        raise Unavailable("database_unavailable", "PostgreSQL does not answer in time.") from None
    if not services.cluster.is_connected:
        raise Unavailable("nats_unavailable", "NATS is not connected.")
    if not await services.reader.catch_up():
        raise Unavailable("catching_up", "The pages are behind the ledger.")
    return PlainTextResponse("ok\n")


@router.get("/metrics")
async def metrics(call: Monitor) -> Response:
    states = await call.consult(lambda tx: (tx.get(ADMISSION, THIS), tx.get(FLEET, THIS)))
    registry = CollectorRegistry()
    registry.register(_Gauges(call.services, *states))
    return Response(generate_latest() + generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _Gauges:
    def __init__(self, services: Services, admission: Admission, fleet: Fleet) -> None:
        self._services, self._admission, self._fleet = services, admission, fleet

    def collect(self) -> Iterator[Metric]:
        services, reader = self._services, self._services.reader
        present, jobs = services.host.present, list(self._admission.hosts.values())
        names = [name for name, host in self._fleet.hosts.items() if not host.removed]
        lag = max(0, reader.committed.value - reader.projected.value)
        for name, words, value in (
            ("leader", "Whether this server has the single roles", services.cluster.leads),
            ("ledger_position", "The position of the last event", reader.committed.value),
            ("projection_lag_events", "How far the read models are behind", lag),
            ("queued_runs", "Runs that wait for a slot or a host", len(self._admission.claims)),
        ):
            yield GaugeMetricFamily(f"signoff_{name}", words, value)
        for name, words, values in (
            ("up", "Whether it reports", {each: int(each in present) for each in names}),
            ("jobs", "Jobs ordered and not ended", {each: jobs.count(each) for each in names}),
            ("journal_bytes", "Unsent reports", {n: s.journal_bytes for n, s in present.items()}),
        ):
            family = GaugeMetricFamily(f"signoff_host_{name}", words, labels=["host"])
            for host, number in values.items():
                family.add_metric([host], number)
            yield family
