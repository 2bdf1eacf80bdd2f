"""The CLI's way to the API."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self
from urllib.parse import quote, urlsplit

import httpx2

from domain.refusals import Invalid, Refusal, Unavailable
from schemas.addresses import is_confidential
from signoff.home import Home


class Client:
    """Any process can listen on a port while the server is down. So a call to the address of this
    home's server goes through the home's socket, and never through that port."""

    def __init__(self, url: str, token: str, seconds: float = 960, home: Home | None = None):
        self.url = url.rstrip("/")
        if not is_confidential(self.url):
            advice = f"Signoff sends no token or password to {self.url!r}. Use https, or loopback."
            raise Invalid("plain_http", advice)
        self._socket = _own_socket(home or Home.current(), self.url)
        self._options: dict[str, Any] = {
            "base_url": f"{self.url}/api/v1",
            "headers": {"Authorization": f"Bearer {token}".strip()},
            "timeout": seconds,
            "trust_env": self.url.startswith("https:"),  # No proxy may see a token in the clear.
            "verify": self.url.startswith("https:"),
        }
        transport = httpx2.HTTPTransport(uds=self._socket, verify=False) if self._socket else None
        self._http = httpx2.Client(**self._options, transport=transport)

    @classmethod
    def local(cls, home: Home, seconds: float = 960) -> Self:
        if not (token := home.read_key("token")):
            raise Unavailable("not_running", "Signoff is not running. Start it with `signoff up`.")
        return cls(home.addresses().url, token, seconds, home)

    @classmethod
    def connect(cls, seconds: float = 960) -> Self:
        url, token = os.environ.get("SIGNOFF_URL"), os.environ.get("SIGNOFF_TOKEN", "")
        if url or token:
            return cls(url or Home.current().addresses().url, token, seconds)
        return cls.local(Home.current(), seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def asynchronous(self) -> httpx2.AsyncClient:
        socket = self._socket
        transport = httpx2.AsyncHTTPTransport(uds=socket, verify=False) if socket else None
        return httpx2.AsyncClient(**self._options, transport=transport)

    def get(self, path: str, /, **query: Any) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return self.send("GET", path, params=given)

    def post(self, path: str, **body: Any) -> Any:
        return self.send("POST", path, json=body)

    def each(self, path: str, **query: Any) -> Iterator[Any]:
        page = {"next": query.pop("cursor", None)}
        while True:
            page = self.get(path, **query, cursor=page["next"])
            yield from page["items"]
            if not page["next"]:
                return

    def send(self, method: str, path: str, **options: Any) -> Any:
        return json.loads(self.fetch(path, method, **options) or "{}")

    def fetch(self, path: str, method: str = "GET", **options: Any) -> bytes:
        return b"".join(self.stream(path, method, **options))

    def stream(self, path: str, method: str = "GET", **options: Any) -> Iterator[bytes]:
        try:
            with self._http.stream(method, quote(path), **options) as response:
                if response.is_success:
                    yield from _body(response)
                    return
                response.read()
        except httpx2.ReadTimeout:
            advice = f"Signoff at {self.url} took too long to answer. See `signoff doctor`."
            raise Unavailable("not_running", advice) from None
        except (httpx2.TransportError, httpx2.InvalidURL) as error:
            fix = f"{error}" if self.url.startswith("https:") else "Start it with `signoff up`."
            advice = f"Signoff does not answer at {self.url}. {fix}"
            raise Unavailable("not_running", advice) from None
        if response.headers.get("content-type") != "application/problem+json":
            raise Unavailable("not_signoff", f"What answers at {self.url} is not Signoff.")
        problem = response.json()
        raise (Unavailable if response.status_code == 503 else Refusal)(
            problem["code"], problem["detail"]
        )


def _own_socket(home: Home, url: str) -> str | None:
    """The home's socket, if the address is its server's. Plain HTTP here is always on loopback."""
    with suppress(PermissionError, ValueError):  # Somebody else's home; a port that is no number.
        parts = urlsplit(url)
        port = 80 if parts.port is None else parts.port
        if parts.scheme == "http" and port == home.addresses().port:
            return home.socket
    return None


def _body(response: httpx2.Response) -> Iterator[bytes]:
    try:
        yield from response.iter_bytes()
    except httpx2.RemoteProtocolError:
        raise Unavailable("reply_cut_off", "The server broke its reply off. Try again.") from None
