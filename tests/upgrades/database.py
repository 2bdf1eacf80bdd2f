"""A database of a test's own, with the production store, projector and export over it."""

import asyncio
from contextlib import closing
from datetime import UTC, datetime

import psycopg
from cryptography.fernet import Fernet
from psycopg.rows import dict_row

from commands.ledger.store import Store
from commands.ledger.transaction import Limits
from commands.ledger.writer import Ledger
from domain.values import SYSTEM
from projections.projector import Pool, Projector
from queries.audit import snapshot
from queries.events import events_after
from queries.reader import Reader
from schemas.audit.export import Manifest, Sealer
from schemas.audit.signing import Signer
from schemas.held import Finder
from schemas.mask import Mask
from signoff.settings import database_url

SIGNER = Signer("01" * 32)


class Database:
    def __init__(self, product, name):
        self.url = database_url(product.home.addresses()).replace("/postgres?", f"/{name}?")

    def store(self):
        return closing(Store(self.url, Fernet.generate_key()))

    def execute(self, handler):
        """As a server that has just started."""
        with self.store() as store:
            return asyncio.run(Ledger(store, Limits()).execute(handler))

    def sql(self, sql, *values):
        with psycopg.connect(self.url) as connection:
            cursor = connection.execute(sql, values)
            return cursor.fetchall() if cursor.description else []

    def project(self, at_once=100):
        async def rebuild(pool):
            await (projector := Projector(pool)).create()
            reader = Reader(pool, projector.progress, projector.progress)
            while batch := await events_after(reader, projector.progress.value):
                for start in range(0, len(batch), at_once):
                    await projector.apply(batch[start : start + at_once])

        self.with_pool(rebuild)

    def export(self):
        [(position,)] = self.sql("SELECT max(notification_id) FROM events")
        scope = {"installation": "test", "scope": "installation", "name": "", "position": position}
        manifest = Manifest(
            **scope, artifacts=True, transcripts=False, by=SYSTEM, at=datetime.now(UTC)
        )

        async def write(pool):
            async with snapshot(Reader(pool, None, None), position, None, (), Finder({})) as seen:
                lines = [line async for line in seen.lines(manifest, Mask())]
            sealer = Sealer(SIGNER)
            blocks = [block for line in lines for block in sealer.add(line)]
            return b"".join(blocks) + sealer.finish(manifest)

        return self.with_pool(write)

    def with_pool(self, work):
        async def run():
            options = {"autocommit": True, "row_factory": dict_row}
            async with Pool(self.url, kwargs=options, min_size=1, open=False) as pool:
                return await work(pool)

        return asyncio.run(run())


def contents(connection):
    """Each row of each table, with the transaction that wrote it."""
    sql = """SELECT schemaname || '.' || tablename FROM pg_tables
             WHERE schemaname IN ('public', 'views')"""
    return {
        table: sorted(connection.execute(f"SELECT xmin::text, t::text FROM {table} t"))
        for (table,) in connection.execute(sql).fetchall()
    }
