"""The tables beside the events. Each migration runs once, in order, and is never edited."""

from uuid import uuid4

from eventsourcing.postgres import PostgresDatastore

from domain.refusals import Refusal

MIGRATIONS = [
    """
    CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN RAISE EXCEPTION '% are immutable', TG_TABLE_NAME; END $$;
    CREATE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON events
        FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

    CREATE TABLE blobs (digest text PRIMARY KEY, body bytea NOT NULL);
    CREATE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON blobs
        FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

    CREATE TABLE secrets (owner text PRIMARY KEY, sealed bytea NOT NULL);
    CREATE TABLE receipts (key text PRIMARY KEY, fingerprint text NOT NULL, result json);
    CREATE TABLE credentials (
        id text PRIMARY KEY, hash text NOT NULL UNIQUE, type text NOT NULL, label text NOT NULL,
        account text NOT NULL, account_name text NOT NULL, proof_hash text, expires timestamptz
    );
    CREATE TABLE transcripts (
        run text, job integer, number integer, sequence bigint NOT NULL, revision bigserial,
        kind text NOT NULL, at timestamptz NOT NULL, title text NOT NULL, text text NOT NULL,
        status text NOT NULL, PRIMARY KEY (run, job, number)
    );
    CREATE INDEX ON transcripts (run, revision);
    """,
]


def migrate(datastore: PostgresDatastore, up_to: int | None = None) -> str:
    """Brings the tables up to date, or only up to that format, and gives the ledger's id."""
    with datastore.transaction(commit=True) as cursor:
        cursor.execute("CREATE TABLE IF NOT EXISTS ledger (id text NOT NULL, format integer)")
        cursor.execute("LOCK TABLE ledger")
        cursor.execute(
            "INSERT INTO ledger SELECT %s, 0 WHERE NOT EXISTS (SELECT FROM ledger)", [uuid4().hex]
        )
        [ledger] = cursor.execute("SELECT * FROM ledger").fetchall()
        if ledger["format"] > len(MIGRATIONS):
            raise Refusal("newer_format", "A newer Signoff wrote this database. Upgrade Signoff.")
        for migration in MIGRATIONS[ledger["format"] : up_to]:
            cursor.execute(migration)
            cursor.execute("UPDATE ledger SET format = format + 1")
        return str(ledger["id"])
