"""The server process: the one place that wires the ledger, the engine and the web together."""

import asyncio
import logging
import os
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from secrets import token_hex

import uvicorn
import uvloop
from cryptography.fernet import Fernet
from psycopg.rows import dict_row

from commands import account
from commands.ledger.store import Store
from commands.ledger.transaction import Limits
from commands.ledger.writer import Ledger
from projections.progress import Progress
from projections.projector import Pool, Projector
from queries.account import credential
from queries.reader import Reader
from runtime.bus import Bus
from runtime.engine import Engine
from runtime.host_link import HostLink
from runtime.librarian import Librarian
from runtime.rebuild import Rebuilder
from runtime.watch import Watch
from schemas.audit.signing import Signer
from schemas.host.queries import TOOL_CALLS
from schemas.oidc import Provider
from signoff.home import Home
from signoff.logs import start_logging
from signoff.settings import Settings, database_url, nats_url
from web.app import create_app
from web.assistant.proposals import serve_tools
from web.call import Services, new_secret
from web.entrance.cookies import Cookies


async def serve(home: Home) -> None:
    addresses = home.addresses()
    url = database_url(addresses)
    settings = Settings.load(home)
    home.note(settings.served)
    public = settings.public_url or addresses.url
    ledger = Ledger(Store(url, key_of(home, "secrets")), limits_of(settings))
    options = {"autocommit": True, "row_factory": dict_row}
    pool = Pool(
        url, kwargs=options, min_size=2, max_size=5, timeout=3, reconnect_timeout=1, open=False
    )
    async with pool:
        projector = Projector(pool)
        await projector.start()
        reader = Reader(pool, ledger.committed, projector.progress)
        await _ensure_owner_token(home, ledger, reader)
        bus, transcripts = Bus(ledger.id), Progress()
        link = HostLink(bus, ledger, transcripts)
        cookies = Cookies(ledger.id, public.startswith("https:"), Fernet(key_of(home, "cookies")))
        services = Services(
            ledger=ledger,
            reader=reader,
            host=link,
            transcripts=transcripts,
            url=public,
            cookies=cookies,
            provider=_provider(settings),
            signer=Signer(key_of(home, "signing", token_hex).decode()),
            rebuilder=Rebuilder(projector, reader),
            conversations=Progress(),
        )
        app = create_app(services, settings.proxies)
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            access_log=False,  # A sign-in link's code is in its address.
            log_level=logging.WARNING,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=1,
        )
        poll = timedelta(seconds=settings.remote_poll_seconds)
        watch = Watch(ledger, reader, link, poll, timedelta(days=settings.worktree_retention_days))
        turns = settings.librarian_turns, settings.librarian_turn_seconds
        librarian = Librarian(ledger, link, services.conversations, *turns)
        await bus.connect(nats_url(addresses))
        await bus.serve(TOOL_CALLS, partial(serve_tools, app, services))
        async with asyncio.TaskGroup() as group:
            engine = group.create_task(
                Engine(bus, ledger, reader, projector, link, watch, librarian, public).run()
            )
            await uvicorn.Server(config).serve(settings.sockets(addresses.port))
            engine.cancel()


def limits_of(settings: Settings) -> Limits:
    return Limits(
        concurrent_runs=settings.max_concurrent_runs,
        concurrent_agents=settings.max_concurrent_agents,
        permission_wait=timedelta(hours=settings.permission_max_hours),
        idle_wait=timedelta(minutes=settings.idle_park_minutes),
        silence=timedelta(minutes=settings.silence_minutes),
        operator_restarts=settings.max_operator_restarts,
        flow_env={name: os.environ[name] for name in settings.flow_variables if name in os.environ},
        pressure_notice=timedelta(seconds=settings.pressure_notice_seconds),
    )


def _provider(settings: Settings) -> Provider | None:
    if not (settings.oidc_issuer and settings.oidc_client_id):
        return None
    from runtime.oidc import OidcProvider  # Most installations never load its libraries.

    return OidcProvider(
        settings.oidc_name,
        settings.oidc_issuer,
        settings.oidc_client_id,
        settings.oidc_client_secret,
    )


def key_of(
    home: Home, name: str, new: Callable[[], str] = lambda: Fernet.generate_key().decode()
) -> bytes:
    if not (key := home.read_key(name)):
        home.write_key(name, key := new())
    return key.encode()


async def _ensure_owner_token(home: Home, ledger: Ledger, reader: Reader) -> None:
    """Whoever can read the home is the owner. The CLI on this machine signs in with this token."""
    owner = await ledger.execute(account.ensure_owner)
    if not await credential(reader, "token", home.read_key("token") or ""):
        token = new_secret()
        await ledger.execute(lambda tx: account.issue(tx, owner.id, "token", token), owner)
        home.write_key("token", token)


if __name__ == "__main__":
    start_logging()
    uvloop.run(serve(Home.current()))
