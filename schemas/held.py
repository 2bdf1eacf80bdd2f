"""Finds secrets in stored bytes, which cannot be masked because events and blobs never change."""

import json
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from domain.connection import PLAIN_WORD
from domain.values import Value, digest
from schemas.mask import shown_name, spellings, unused_name

LINE_LENGTH_MIN = 20
"""A shorter line of a secret, such as `port=22`, may well be there by chance."""
START_BYTES = 3
PACK_HEADER_BYTES, PIECE_BYTES = 12, 4096
ZLIB_START = re.compile(rb"\x78[\x01\x5e\x9c\xda]")


class HeldSecret(Value):
    """A secret that a file holds anyway, described so that its reader can find and mask it."""

    name: str
    start: str
    """The secret's first bytes, in hex."""
    length: int
    sha256: str


class Finder:
    """Searches a stream of bytes for secrets, in any of their spellings."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self.sought = {
            spelling.encode(errors="replace"): shown_name(name)
            for name, value in secrets.items()
            if not PLAIN_WORD.fullmatch(value)
            for spelling in spellings(value, LINE_LENGTH_MIN)
        }
        """Each spelling, and its secret's name."""
        self._overlap = max(map(len, self.sought), default=1)
        self._tail = b""
        self.found: dict[bytes, str] = {}
        """The secrets that were found."""

    def __bool__(self) -> bool:
        """Returns whether there is any secret to look for."""
        return bool(self.sought)

    def see(self, chunk: bytes) -> None:
        """Searches the next chunk. A secret may begin in one chunk and end in the next."""
        window = self._tail + chunk
        self.found.update((each, name) for each, name in self.sought.items() if each in window)
        self._tail = window[-self._overlap :]

    @property
    def held(self) -> tuple[HeldSecret, ...]:
        return tuple(
            HeldSecret(
                name=name, start=raw[:START_BYTES].hex(), length=len(raw), sha256=digest(raw)
            )
            for raw, name in self.found.items()
        )


def recover(held: Collection[HeldSecret], chunks: Iterable[bytes]) -> dict[str, str]:
    """Returns the secrets' values by name, from the bytes in which a `Finder` saw them."""
    found: dict[bytes, str] = {}
    window, overlap = b"", max((each.length for each in held), default=1)
    for chunk in chunks if held else ():
        window = window[-overlap:] + chunk
        found.update((value, each.name) for each in held for value in _matches(each, window))
    values: dict[str, str] = {}
    for spelling, name in found.items():
        text = values[unused_name(name, values)] = spelling.decode()
        with suppress(ValueError):
            if (unescaped := json.loads(f'"{text}"')) != text:
                values[unused_name(name, values)] = unescaped
    return values


def inflated(blob: bytes) -> Iterator[bytes]:
    """Yields the decompressed objects of a blob that is a git pack, and nothing for other blobs.

    A takeover from another machine returns such a pack. Each object is a few bytes of header and
    then a zlib stream. A pack that is cut off yields its start.
    """
    at = PACK_HEADER_BYTES if blob.startswith(b"PACK\0\0\0") else len(blob)
    while start := ZLIB_START.search(blob, at):
        stream, at = zlib.decompressobj(), start.start()
        try:
            while not stream.eof and (piece := blob[at : at + PIECE_BYTES]):
                yield stream.decompress(piece)
                at += len(piece) - len(stream.unused_data)
        except zlib.error:  # Those two bytes were part of a header.
            at = start.start() + 1


def names_of(held: Iterable[HeldSecret]) -> list[str]:
    return sorted({each.name for each in held})


def warning(holder: str, names: Collection[str]) -> str | None:
    """Returns the warning for whoever stores such a secret, or downloads bytes that hold it."""
    if not names:
        return None
    secrets = f"the secret{'s' * (len(names) > 1)} {'; '.join(names)}"
    return (
        f"{holder} holds {secrets}, in records that cannot be changed. Pages and replies mask it, "
        "but exports and backups do not. Replace the value where it was issued."
    )


def _matches(secret: HeldSecret, window: bytes) -> Iterator[bytes]:
    start, at = bytes.fromhex(secret.start), -1
    while (at := window.find(start, at + 1)) >= 0:
        if digest(value := window[at : at + secret.length]) == secret.sha256:
            yield value
