"""Makes an agent's or a command's text fit to keep: no secrets, and nothing that is not text."""

import json
import re
from collections.abc import Mapping
from typing import Any

from domain.connection import PLAIN_WORD, SECRET_LENGTH_MIN

STAND_IN = "[secret "
URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]{1,500}@")
URL_PASSWORD = re.compile(r"://[^/:@\s]{0,500}:([^/@\s]{1,500})@")
SECRET_NAME = re.compile(r"(?i)KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|PRIVATE|AUTH(ORIZATION)?$|DSN")
PATH = re.compile(r"[~.]{1,2}/|/[a-z]*/")
URL_OR_NUMBER = re.compile(r"[\w+]{1,20}://|\d+[a-z]?$")
RANDOM = re.compile(r"(?<!\w)(?=\w*\d)(?=\w*[a-z])(?=\w*[A-Z])\w{16}|[0-9a-f]{32}")
SURROGATES = re.compile("[\ud800-\udfff]")


class Mask:
    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        self._secrets: dict[str, str] = {}
        for name, value in (secrets or {}).items():
            self.add(name, value)

    def add(self, name: str, value: str) -> None:
        known = self._secrets | dict.fromkeys(spellings(value), f"{STAND_IN}{name}]")
        self._secrets = dict(sorted(known.items(), key=lambda each: -len(each[0])))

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
        cut = min((_start_of_tail(text, secret) for secret in self._secrets), default=len(text))
        return text[:cut], text[cut:]


def secret_in(name: str, value: str) -> str | None:
    """The part of a setting's value that seems to be a secret, by its name or by its looks."""
    is_named = SECRET_NAME.search(name) and not URL_OR_NUMBER.match(value)
    if in_url := URL_PASSWORD.search(value):
        value = in_url[1]
    elif PATH.match(value) or not (is_named or RANDOM.search(value)):
        return None
    return None if len(value) < SECRET_LENGTH_MIN or PLAIN_WORD.fullmatch(value) else value


def spellings(value: str, line_length_min: int = SECRET_LENGTH_MIN) -> list[str]:
    """As it is, in JSON, and each line of it, which a diff or a log shows one by one."""
    lines = (line.strip() for line in value.splitlines() if not line.startswith("-----"))
    telling = (x for x in lines if len(x) >= line_length_min and not PLAIN_WORD.fullmatch(x))
    found = [value, json.dumps(value)[1:-1], *telling]
    return list(dict.fromkeys(found)) if len(value) >= SECRET_LENGTH_MIN else []


def _start_of_tail(text: str, secret: str) -> int:
    at = text.find(secret[0], max(0, len(text) - len(secret)))
    while at >= 0 and not secret.startswith(text[at:]):
        at = text.find(secret[0], at + 1)
    return len(text) if at < 0 else at


def without_credentials(message: str) -> str:
    return Mask().text(URL_CREDENTIALS.sub("", message))
