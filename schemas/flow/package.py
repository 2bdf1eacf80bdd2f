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
    """The Flow is kept already read, so no check that a later release adds can refuse a Run's."""

    flow: Flow
    files: dict[str, Digest]
    """As `$SIGNOFF_FLOW_DIR` holds them. Each names a blob."""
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
