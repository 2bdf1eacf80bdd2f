"""The HTTP client through which the CLI calls the API.

A call names the model of its reply, as in `client.get(f"/runs/{id}", api.RunView)`. Write the path
out in the call: `tests/cli/test_replies.py` compares each pair with the OpenAPI description.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Generic, Self, TypeVar, overload
from urllib.parse import quote, urlsplit

import httpx2

from domain.refusals import Invalid, Refusal, Unavailable
from schemas.addresses import is_confidential
from signoff.home import Home

Model = TypeVar("Model", covariant=True)


class Reply(dict[str, object], Generic[Model]):
    """A decoded JSON object whose fields can be read as attributes, as in `run.status`.

    Nothing is validated or converted, so `--json` prints what the server sent. The mypy plugin in
    `tests/typing/reply_plugin.py` checks each field against `Model`, and gives it the type of its
    JSON: a datetime is a `str`, a tuple is a `list`, and a nested model is another `Reply`.
    """

    def __getattr__(self, name: str) -> object:
        if name not in self:
            raise AttributeError(name)
        return super().__getitem__(name)


class Client:
    """A connection to one Signoff server. A call that fails raises a `Refusal`.

    Any process can listen on a port while the server is down. So a call to the address of this
    home's server goes through the home's socket, and never through that port.
    """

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
        """Connects to the home's own server, with the owner's token."""
        if not (token := home.read_key("token")):
            raise Unavailable("not_running", "Signoff is not running. Start it with `signoff up`.")
        return cls(home.addresses().url, token, seconds, home)

    @classmethod
    def connect(cls, seconds: float = 960) -> Self:
        """Connects as SIGNOFF_URL and SIGNOFF_TOKEN say, or else to the current home's server."""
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

    def get(self, path: str, model: type[Model], /, **query: object) -> Reply[Model]:
        """Reads one object. A query parameter that is None is left out."""
        given = {name: value for name, value in query.items() if value is not None}
        return self.send("GET", path, model, params=given)

    def first_page(self, path: str, item: type[Model], /, **query: object) -> list[Reply[Model]]:
        page: Any = self.get(path, object, **query)
        return list(page["items"])

    def each(self, path: str, item: type[Model], /, **query: object) -> Iterator[Reply[Model]]:
        """Yields the items of all pages, from the one at `cursor` if that is given."""
        while True:
            page: Any = self.get(path, object, **query)
            yield from page["items"]
            if not page["next"]:
                return
            query["cursor"] = page["next"]

    @overload
    def post(self, path: str, /, **body: object) -> object: ...
    @overload
    def post(self, path: str, model: type[Model], /, **body: object) -> Reply[Model]: ...
    def post(self, path: str, model: type = object, /, **body: object) -> object:
        """Sends the keywords as a JSON body. Name a model to read any field of the reply."""
        return self.send("POST", path, model, json=body)

    def patch(self, path: str, /, **body: object) -> object:
        return self.send("PATCH", path, object, json=body)

    def delete(self, path: str) -> object:
        return self.send("DELETE", path, object)

    def send(self, method: str, path: str, model: type[Model], **options: Any) -> Reply[Model]:
        """Decodes the reply of any call. A reply with no body becomes an empty object."""
        body = self.fetch(path, method, **options) or "{}"
        reply: Reply[Model] = json.loads(body, object_hook=Reply)
        return reply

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
        refusal = Unavailable if response.status_code == 503 else Refusal
        raise refusal(problem["code"], problem["detail"])


def _own_socket(home: Home, url: str) -> str | None:
    """Returns the home's socket if the URL names its server. Plain HTTP is always on loopback."""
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
