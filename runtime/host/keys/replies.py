"""Takes the real keys out of a provider's reply, since an error may quote a refused key."""

from collections.abc import AsyncIterator, Iterable

import httpx2

from runtime.host.keys.calls import FOR_ONE_HOP, Header
from runtime.host.network.upstream import Refused
from schemas.mask import spellings, start_of_tail

STAND_IN = b"[the API key]"
REAL_KEY_LENGTH_MIN = 16
"""A shorter key is hidden only in errors.

A local model's key is often a word such as `ollama`, which the model may have to write.
"""
LEFT_OUT = (b"content-length", b"content-encoding", b"set-cookie", b"alt-svc")
READABLE_ENCODINGS = ("identity", "gzip", "deflate")


class Reply:
    def __init__(self, response: httpx2.Response, keys: Iterable[str], host: str) -> None:
        if 300 <= response.status_code < 400:
            advice = "Set the runner's base address to the one that it leads to."
            raise Refused(502, f"{host} redirects, and Signoff sends a key nowhere else. {advice}")
        if response.headers.get("content-encoding", "identity").lower() not in READABLE_ENCODINGS:
            raise Refused(502, f"{host} replied in an encoding that Signoff did not ask for.")
        hidden = (key for key in keys if response.is_error or len(key) >= REAL_KEY_LENGTH_MIN)
        spelled = {each.encode() for key in hidden for each in spellings(key)}
        self._response, self._spellings = response, sorted(spelled, key=len, reverse=True)

    @property
    def headers(self) -> list[Header]:
        return [
            (name, self._without_keys(value))
            for name, value in self._response.headers.raw
            if not (name.lower() in LEFT_OUT or FOR_ONE_HOP.fullmatch(name.lower()))
            and name == self._without_keys(name)
        ]

    async def body(self) -> AsyncIterator[bytes]:
        """Yields each chunk as it comes, holding back any tail that could be the start of a key."""
        held = b""
        async for chunk in self._response.aiter_bytes():
            data = self._without_keys(held + chunk)
            cut = min((start_of_tail(data, each) for each in self._spellings), default=len(data))
            held = data[cut:]
            yield data[:cut]
        yield held

    def _without_keys(self, data: bytes) -> bytes:
        for spelling in self._spellings:
            data = data.replace(spelling, STAND_IN)
        return data
