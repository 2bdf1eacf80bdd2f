"""A Flow with the files that it needs, as it is sent and as it is pinned."""

from functools import lru_cache

from pydantic import ConfigDict

from domain.flow.graph import Flow
from domain.values import Digest, Value, digest


class PackedFile(Value):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    body: bytes
    executable: bool = False


class Package(Value):
    """A pinned Flow, with the digests of its files.

    The Flow is stored already parsed, so a check that a later release adds cannot refuse the Flow
    of an existing Run.
    """

    flow: Flow
    files: dict[str, Digest]
    """The digest of each file's blob, by its path in `$SIGNOFF_FLOW_DIR`."""
    executables: tuple[str, ...] = ()

    @property
    def stored(self) -> bytes:
        return self.model_dump_json().encode()

    @property
    def revision(self) -> Digest:
        return digest(self.stored)


@lru_cache(maxsize=64)
def unpack(stored: bytes) -> Package:
    return Package.model_validate_json(stored)
