"""Shows files as a sandboxed process sees them, to assess its requests. No contents are read."""

import os
import posixpath
from dataclasses import dataclass
from pathlib import Path

from domain.assessment import Found, Place
from domain.assessment.place import is_within
from runtime.host.sandbox.sandbox import SandboxSpec

LINKS_MAX = 40


def place_of(spec: SandboxSpec, own: list[Path]) -> Place:
    assert spec.temp
    view, temp = _View(spec), "/tmp" if spec.sandboxed else str(spec.temp)
    is_private = spec.sandboxed and not spec.shares_network
    return Place(str(spec.cwd), (temp, *map(str, own)), view.look, view.names, is_private)


@dataclass(frozen=True)
class _View:
    spec: SandboxSpec

    def look(self, path: str) -> Found:
        real, ahead, links = "/", path.split("/")[::-1], 0
        while ahead:
            here = posixpath.normpath(posixpath.join(real, ahead.pop()))
            if not os.path.islink(self._outside(here)):
                real = here
            elif (links := links + 1) > LINKS_MAX:
                raise OSError("too many links")
            else:
                target = os.readlink(self._outside(here))
                real = "/" if target.startswith("/") else real
                ahead += target.split("/")[::-1]
        there = self._outside(real)
        if os.path.isdir(there):
            return Found("folder", real)
        return Found("file" if os.path.exists(there) else "missing", real)

    def names(self, folder: str) -> list[str]:
        return os.listdir(self._outside(folder))

    def _outside(self, path: str) -> str:
        """Translates a path in the sandbox to the host's. The sandbox has a /tmp of its own."""
        spec = self.spec
        mounts = (*spec.writable, *spec.readable, *filter(None, [spec.home]))
        is_own = spec.sandboxed and is_within(path, "/tmp")
        if is_own and not any(is_within(path, str(each)) for each in mounts):
            return f"{spec.temp}{path.removeprefix('/tmp')}"
        return path
