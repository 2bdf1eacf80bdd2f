"""Lets a report mask the secrets that an export holds, with no server to ask for them."""

from base64 import b64decode
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import orjson

from schemas.audit.export import BLOB, LINE_BYTES_MAX, Manifest
from schemas.held import recover
from schemas.mask import Mask


def mask_for(export: Path) -> Mask:
    """Returns a mask for the secrets that an export holds.

    Nothing is verified here. A broken file gives an empty mask, and the verifier reports the fault.
    """
    with suppress(ValueError, LookupError, TypeError):
        [last] = deque(_lines(export), maxlen=1)
        manifest = Manifest(**orjson.loads(last)["data"]["manifest"])
        return Mask(recover(manifest.secrets, map(_content, _lines(export))))
    return Mask()


def _lines(export: Path) -> Iterator[bytes]:
    with export.open("rb") as file:
        yield from filter(bytes.strip, iter(partial(file.readline, LINE_BYTES_MAX), b""))


def _content(line: bytes) -> bytes:
    if BLOB.encode() in line and (event := orjson.loads(line))["type"] == BLOB:
        return b64decode(event["data"]["base64"])
    return line
