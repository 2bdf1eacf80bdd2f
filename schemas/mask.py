"""Makes an agent's or a command's text fit to keep: no secrets, and nothing that is not text."""

import json
import re
from collections.abc import Mapping
from typing import Any

SECRET_LENGTH_MIN = 6
"""A shorter value would blank out ordinary words."""
URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]{1,500}@")
SURROGATES = re.compile("[\ud800-\udfff]")


class Mask:
    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        longest_first = sorted((secrets or {}).items(), key=lambda each: -len(each[1]))
        self._secrets = {
            spelling: f"[secret {name}]"
            for name, value in longest_first
            for spelling in (value, json.dumps(value)[1:-1])
            if len(value) >= SECRET_LENGTH_MIN
        }

    def text(self, text: str) -> str:
        for secret, stand_in in self._secrets.items():
            text = text.replace(secret, stand_in)
        return SURROGATES.sub("\ufffd", text).replace("\0", "\u2400")

    def body(self, body: bytes) -> bytes:
        for secret, stand_in in self._secrets.items():
            body = body.replace(secret.encode(), stand_in.encode())
        return body

    def json(self, value: Any) -> Any:
        match value:
            case str():
                return self.text(value)
            case list():
                return [self.json(each) for each in value]
            case dict():
                return {self.text(key): self.json(each) for key, each in value.items()}
        return value

    def split(self, text: str) -> tuple[str, str]:
        """What is safe to show now, and a tail that the next chunk could complete to a secret."""
        text = self.text(text)
        held = max(
            (
                length
                for secret in self._secrets
                for length in range(1, min(len(secret), len(text) + 1))
                if text.endswith(secret[:length])
            ),
            default=0,
        )
        return text[: len(text) - held], text[len(text) - held :]


def without_credentials(message: str) -> str:
    return Mask().text(URL_CREDENTIALS.sub("", message))
