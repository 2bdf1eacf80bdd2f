"""A Flow as it is pinned. It is kept already read, so no later check can refuse a Run's Flow."""

from functools import lru_cache

from domain.flow.graph import Flow
from domain.values import Digest, Value, digest


class Package(Value):
    flow: Flow
    source: str

    @property
    def stored(self) -> bytes:
        return self.model_dump_json().encode()

    @property
    def revision(self) -> Digest:
        return digest(self.stored)


@lru_cache(maxsize=64)
def unpack(stored: bytes) -> Package:
    return Package.model_validate_json(stored)
