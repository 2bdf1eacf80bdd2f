"""Ignored files do not land, so a check sees only those that a command or Signoff made."""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from runtime.host.git.fingerprint import TICK_SECONDS

SCRIPT = Path(__file__).with_suffix(".sh").read_text()
BUILT = (".venv/", "node_modules/", "__pycache__/", ".pytest_cache/", "*.egg-info/")
INSTALLED = (*BUILT, "target/")
NOT_INSTALLED = (".", *(f":(exclude,glob)**/{each}**" for each in INSTALLED))
"""As git's pathspecs."""


@dataclass(frozen=True)
class Ignored:
    """What is owed is on disk before anything moves, so `settle` finishes it after a crash."""

    git_dir: Path
    run_script: Callable[[str, Sequence[str], Mapping[str, str]], Awaitable[bytes]]

    def expect_command(self) -> None:
        """What is written from now until the next `settle` is a command's."""
        if not (since := self.git_dir / "commands-began").exists():
            since.touch()

    async def withhold(self, spared: Iterable[str]) -> list[str]:
        """Moves the others into `.git/withheld` until the next `settle`, and names them."""
        provided, kept = set(self._listed("provided")), [PurePath(each) for each in spared]
        strays = [
            entry
            for entry in _paths(await self.run_script(SCRIPT, ["list"], {}))
            if provided.isdisjoint([entry, *entry.parents])
            and not any(fnmatchcase(f"{part}/", each) for part in entry.parts for each in INSTALLED)
            and not any(entry.is_relative_to(each) or each.is_relative_to(entry) for each in kept)
        ]
        if strays:
            self._list("withheld", strays)
            await self.run_script(SCRIPT, ["withhold"], {})
        return [os.fsencode(each).decode(errors="replace") for each in strays]

    async def settle(self) -> None:
        if (began := self.git_dir / "commands-began").exists():
            since = {"SINCE": str(began.stat().st_mtime - TICK_SECONDS)}
            written = _paths(await self.run_script(SCRIPT, ["written"], since))
            self._list("provided", set(written).difference(self._listed("provided")))
            began.unlink()
        if (withheld := self.git_dir / "withheld").exists():
            await self.run_script(SCRIPT, ["give_back"], {})
            withheld.unlink()

    def _listed(self, name: str) -> list[PurePath]:
        return _paths(file.read_bytes()) if (file := self.git_dir / name).exists() else []

    def _list(self, name: str, paths: Iterable[PurePath]) -> None:
        with (self.git_dir / name).open("ab") as file:
            file.write(b"".join(os.fsencode(each) + b"\0" for each in paths))


def _paths(listing: bytes) -> list[PurePath]:
    return [PurePath(os.fsdecode(each)) for each in listing.split(b"\0")[:-1]]
