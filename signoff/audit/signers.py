"""Decides whose signature counts. Anybody can sign a file, so a valid one is not enough."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from domain.refusals import Invalid, Refusal
from schemas.audit.signing import Signer
from signoff.home import Home

ADVICE = "Get the fingerprint from `signoff audit key` on the installation, and pin it with --key."


@dataclass(frozen=True)
class Trust:
    basis: Literal["pinned", "own", "any"]
    fingerprint: str | None = None

    @classmethod
    def of(cls, key: str | None, any_signer: bool, home: Home) -> "Trust":
        """Reads the CLI's options. A pinned key wins; with no option, the home's key is trusted."""
        if key is not None:
            return cls("pinned", _fingerprint(key))
        if any_signer:
            return cls("any")
        with suppress(PermissionError):  # It is somebody else's home.
            if secret := home.read_key("signing"):
                return cls("own", Signer(secret).fingerprint)
        return cls("own")

    def require(self, signer: str) -> None:
        if self.basis == "any" or signer == self.fingerprint:
            return
        if self.basis == "pinned":
            advice = f"It is signed by {signer:.64}, not by {self.fingerprint}."
            raise Refusal("wrong_signer", advice)
        advice = f"It is signed by {signer:.64}, which is neither pinned nor this home's own key."
        raise Refusal("unknown_signer", f"{advice} {ADVICE}")

    @property
    def description(self) -> str:
        """The words that follow the signer's fingerprint wherever it is shown."""
        return {
            "pinned": "the pinned key",
            "own": "this home's own key",
            "any": "a key that was not checked: anybody could have written this",
        }[self.basis]


def _fingerprint(key: str) -> str:
    if os.path.isfile(key):
        with open(key, encoding="utf-8-sig", errors="replace") as file:
            key = file.read(1000)
    if not re.fullmatch("[0-9a-f]{64}", fingerprint := key.strip().lower()):
        advice = "--key takes the 64 hex digits that `signoff audit key` prints."
        raise Invalid("invalid_key", advice)
    return fingerprint
