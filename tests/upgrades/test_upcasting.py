"""Three releases of one event, each with the same real ledger."""

from dataclasses import dataclass
from io import BytesIO

import orjson
import pytest

from domain.refusals import Refusal
from domain.streams import EVENTS, STREAMS
from domain.values import Digest, Event, Stream, digest
from schemas.envelope import Envelope
from signoff.audit.signers import Trust
from signoff.audit.verifying import Verifier
from tests.audit.outsider import is_intact
from tests.upgrades.database import SIGNER


class First(Event):
    kind = "note.written"
    text: str
    attached: str


class Second(Event):
    kind = "note.written"
    version = 2
    upcasters = {1: lambda data: {"words": data.pop("text").split(), **data}}
    words: tuple[str, ...]
    attached: str


class Third(Event):
    kind = "note.written"
    version = 3
    upcasters = Second.upcasters | {
        2: lambda data: {"count": len(data["words"]), "body": data["attached"]}
    }
    count: int
    body: Digest


@dataclass(frozen=True)
class Note:
    written: tuple[First | Second | Third, ...] = ()


NOTE = Stream("note", Note, lambda note, event: Note((*note.written, event)), Note())
BODY = digest(b"body")


@pytest.fixture
def release(monkeypatch):
    monkeypatch.setitem(STREAMS, "note", NOTE)
    return lambda event: monkeypatch.setitem(EVENTS, event.kind, event)


def write(event):
    def handler(tx):
        tx.keep(b"body")
        tx.append(NOTE, "n", [event])

    return handler


def read(tx):
    return tx.get(NOTE, "n").written


def stored(database):
    return [state for (state,) in database.sql("SELECT state FROM events ORDER BY notification_id")]


def test_old_events_are_read_through_the_chain_and_keep_their_bytes(database, release):
    release(First)
    database.execute(write(First(text="one", attached=BODY)))
    release(Second)
    database.execute(write(Second(words=("one", "two"), attached=BODY)))
    before = stored(database)
    release(Third)
    database.execute(write(Third(count=3, body=BODY)))

    expected = tuple(Third(count=n, body=BODY) for n in (1, 2, 3))
    assert database.execute(read) == expected
    database.project()
    [(state,)] = database.sql("SELECT state FROM views.streams")
    assert NOTE.json.validate_json(state).written == expected

    after = stored(database)
    envelopes = [Envelope.model_validate_json(each) for each in after]
    assert after[:2] == before
    assert [each.schemaversion for each in envelopes] == [1, 2, 3]
    assert [each.previoushash for each in envelopes] == ["", *map(digest, before)]
    assert (envelopes[0].event(), envelopes[0].data["text"]) == (expected[0], "one")

    export = database.export()
    assert is_intact(export, SIGNER.fingerprint)
    assert not is_intact(export.replace(b'"text":"one"', b'"words":["one"]'), SIGNER.fingerprint)
    blob, *events = (
        each.text for each in Verifier(BytesIO(export), Trust("pinned", SIGNER.fingerprint))
    )
    assert (orjson.loads(blob)["data"]["digest"], events) == (BODY, after)


def test_an_upcaster_that_fails_quarantines_its_stream_until_it_is_mended(database, release):
    class Faulty(Second):
        upcasters = {1: lambda data: data + 1}

    release(First)
    database.execute(write(First(text="one", attached=BODY)))
    release(Faulty)
    with pytest.raises(Refusal, match=r"quarantined.*version 1 cannot be upcast"):
        database.execute(read)
    release(Second)
    assert database.execute(read) == (Second(words=("one",), attached=BODY),)
