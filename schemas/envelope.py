"""An event as it is stored: a CloudEvent in JSON. NATS carries these very bytes."""

from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal

import orjson
from pydantic import BaseModel

from domain.refusals import Invalid
from domain.streams import EVENTS, STREAMS
from domain.values import Actor, Digest, Event, S, Stream, digest

EVENT_BYTES_MAX = 64 * 1024
TYPE_PREFIX = "signoff."


class Envelope(BaseModel, frozen=True):
    specversion: Literal["1.0"] = "1.0"
    id: str
    source: str
    """The stream, such as `run/<id>`."""
    type: str
    time: datetime
    datacontenttype: Literal["application/json"] = "application/json"
    streamversion: int
    schemaversion: int
    actor: str
    actorname: str
    actorvia: str
    actortoken: str
    causationid: str
    """The id of the command that appended the event."""
    correlationid: str
    """The id of the Run that the event belongs to, or else of the command."""
    previoushash: Digest
    """The SHA-256 of the stream's previous event as stored. Empty for the first."""
    data: dict[str, Any]

    @property
    def by(self) -> Actor:
        return Actor(id=self.actor, name=self.actorname, via=self.actorvia, token=self.actortoken)

    def event(self, digests: list[Digest] | None = None) -> Event:
        """Returns the event, upcast to its current schema version.

        Upcasters work on a copy, so the envelope stays as it is stored. If `digests` is given, the
        digests of the blobs that the event refers to are added to it.
        """
        kind, data = EVENTS[self.type.removeprefix(TYPE_PREFIX)], self.data
        if not 1 <= self.schemaversion <= kind.version:
            raise ValueError(f"{self.type} has the unknown schema version {self.schemaversion}")
        for version in range(self.schemaversion, kind.version):
            try:
                data = kind.upcasters[version](deepcopy(data))
            except Exception as error:
                raise ValueError(f"version {version} cannot be upcast: {error!r}") from error
        return kind.model_validate(data, context=digests)


@dataclass(frozen=True)
class Cause:
    """The command that causes some events: its id, who gave it, and when."""

    id: str
    actor: Actor
    time: datetime


@dataclass(frozen=True)
class Head(Generic[S]):
    """A stream's state after some event, with that event's version and hash."""

    state: S | None
    version: int = 0
    hash: Digest = ""


class Unreadable(Exception):
    """A stream holds an event that cannot have happened."""


def as_json(source: str, head: Head[Any]) -> str:
    """Returns the folded state of a stream such as `run/<id>`, in JSON."""
    return STREAMS[source.partition("/")[0]].json.dump_json(head.state).decode()


def seal(event: Event, source: str, head: Head[Any], cause: Cause, id: str, run: str) -> bytes:
    """Returns the CloudEvent that stores `event` next after `head`. Refuses one over 64 KiB."""
    envelope = Envelope(
        id=id,
        source=source,
        type=TYPE_PREFIX + event.kind,
        time=cause.time,
        streamversion=head.version + 1,
        schemaversion=event.version,
        actor=cause.actor.id,
        actorname=cause.actor.name,
        actorvia=cause.actor.via,
        actortoken=cause.actor.token,
        causationid=cause.id,
        correlationid=run or cause.id,
        previoushash=head.hash,
        data=event.model_dump(mode="json"),
    )
    stored = orjson.dumps(dict(envelope), option=orjson.OPT_UTC_Z)
    if len(stored) > EVENT_BYTES_MAX:
        largest = max(envelope.data, key=lambda name: len(orjson.dumps(envelope.data[name])))
        advice = f"That makes a {event.kind} event of over 64 KiB. Shorten its `{largest}`."
        raise Invalid("too_large", advice)
    return stored


def blobs_of(stored: bytes) -> tuple[Event, list[Digest]]:
    """Returns a stored event and the digests of the blobs that it refers to.

    Digests are found by the types of the fields, so one that somebody typed into a title does not
    count.
    """
    names: list[Digest] = []
    return Envelope.model_validate(orjson.loads(stored)).event(names), names


def fold(stream: Stream[S], head: Head[S], stored: bytes) -> tuple[Head[S], Envelope, Event]:
    """Applies a stream's next stored event, after checking that it is the next one."""
    try:
        envelope = Envelope.model_validate(orjson.loads(stored))
        if (envelope.streamversion, envelope.previoushash) != (head.version + 1, head.hash):
            raise ValueError("it does not follow the event before it")
        event = envelope.event()
        state = stream.evolve(head.state, event)
    except (ValueError, LookupError, AssertionError) as error:
        raise Unreadable(f"Event {head.version + 1} cannot be read: {error!r:.300}") from error
    return Head(state, head.version + 1, digest(stored)), envelope, event
