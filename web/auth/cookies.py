"""A browser's cookies: its session, and encrypted values that only this installation can read."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from cryptography.fernet import Fernet, InvalidToken
from starlette.requests import Request
from starlette.responses import Response

from commands.account import LIFETIMES

Kind = Literal["session", "known", "oidc"]
KEPT: dict[Kind, timedelta] = {
    "session": LIFETIMES["session"],
    "known": timedelta(days=365),
    "oidc": timedelta(minutes=10),
}


@dataclass(frozen=True)
class Cookies:
    installation: str
    secure: bool
    seal: Fernet

    def get(self, request: Request, kind: Kind) -> str:
        return request.cookies.get(self._name(kind), "")

    def set(self, response: Response, kind: Kind, value: str) -> None:
        """Sets a cookie, or removes it if the value is empty."""
        seconds = int(KEPT[kind].total_seconds()) if value else 0
        response.set_cookie(
            self._name(kind), value, seconds, secure=self.secure, httponly=True, samesite="lax"
        )

    def get_sealed(self, request: Request, kind: Kind) -> str | None:
        try:
            sealed = self.get(request, kind).encode()
            opened = self.seal.decrypt(sealed, int(KEPT[kind].total_seconds())).decode()
        except InvalidToken:
            return None
        sealed_as, _, text = opened.partition(" ")
        return text if sealed_as == kind else None

    def set_sealed(self, response: Response, kind: Kind, text: str) -> None:
        self.set(response, kind, self.seal.encrypt(f"{kind} {text}".encode()).decode())

    def _name(self, kind: Kind) -> str:
        """Returns a cookie's name.

        Cookies ignore ports, so each installation needs its own names.

        No other subdomain can set a cookie whose name begins with `__Host-`.
        """
        name = f"signoff_{self.installation[:12]}" + ("" if kind == "session" else f"_{kind}")
        return f"__Host-{name}" if self.secure else name
