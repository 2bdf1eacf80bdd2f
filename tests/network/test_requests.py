"""Whether an answer reached the program that was waiting for it."""

import asyncio
import socket
import sqlite3
from contextlib import closing

import pytest

from runtime.host.journal import Journal
from runtime.host.network.requests import NetworkRequests
from schemas.host.orders import Deliver, JobId

JOB = JobId(project="p", run="r", number=1)


@pytest.mark.parametrize(("gives_up", "missed"), [(False, []), (True, ["a.test"])])
def test_a_host_is_missed_if_the_client_gave_up_before_it_was_allowed(gives_up, missed):
    async def allow(requests, held, client):
        asking = asyncio.create_task(requests.ask("a.test", held, 60))
        await asyncio.sleep(0)
        if gives_up:
            client.close()
        requests.deliver(Deliver(job=JOB, request=requests.pending[0], option="allow", text="Go."))
        assert (await asking).decision == "allowed"

    held, client = socket.socketpair()
    with held, client, closing(sqlite3.connect(":memory:")) as db:
        requests = NetworkRequests(JOB, Journal(db, "", lambda _: None, lambda: None))
        asyncio.run(allow(requests, held, client))
    assert requests.hosts_missed == missed
