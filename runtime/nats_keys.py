"""The credentials and permissions of a NATS cluster, all derived from one installation secret."""

import time
from base64 import b64encode, urlsafe_b64encode
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import nkeys
import orjson

UNLIMITED = dict.fromkeys(("subs", "data", "payload"), -1)
ACCOUNT = UNLIMITED | dict.fromkeys(
    ("conn", "mem_storage", "disk_storage", "streams", "consumer"), -1
)
REPLY_NANOSECONDS = 3600 * 10**9


def pair(secret: str, role: int = nkeys.PREFIX_BYTE_USER, purpose: str = "") -> nkeys.KeyPair:
    seed = sha256(f"{purpose}/{secret}".encode()).digest()
    return nkeys.from_seed(nkeys.encode_seed(seed, role))


def public(key: nkeys.KeyPair) -> str:
    return str(key.public_key.decode())


def proof(jwt: str, key: nkeys.KeyPair) -> dict[str, Any]:
    """Returns the connection options with which a NATS client proves that it holds the key."""
    return {
        "user_jwt_cb": jwt.encode,
        "signature_cb": lambda nonce: b64encode(key.sign(nonce.encode())),
    }


@dataclass(frozen=True)
class Authority:
    secret: str = field(repr=False)

    @property
    def config(self) -> str:
        """The text to put into every NATS node's configuration. It holds no secret."""
        operator = pair(self.secret, nkeys.PREFIX_BYTE_OPERATOR, "operator")
        system = public(pair(self.secret, nkeys.PREFIX_BYTE_ACCOUNT, "system"))
        accounts = {system: {}, public(self._account): {"limits": ACCOUNT}}
        lines = [
            f"operator: {_jwt(operator, public(operator), 'operator')}",
            f"system_account: {system}",
            "resolver: MEMORY",
            "resolver_preload: {",
            *(f"  {id}: {_jwt(operator, id, 'account', **more)}" for id, more in accounts.items()),
            "}",
        ]
        return "\n".join(lines)

    def for_servers(self) -> dict[str, Any]:
        key = pair(self.secret, purpose="server")
        return proof(_jwt(self._account, public(key), "user", **UNLIMITED), key)

    def for_host(self, key: str, hears: str, says: str) -> str:
        """Returns a host's JWT, which lets it subscribe to `hears` and publish to `says`.

        The host may also reply once to each call that it gets.
        """
        rights = {"sub": {"allow": [hears]}, "pub": {"allow": [says]}}
        replies = {"max": 1, "ttl": REPLY_NANOSECONDS}
        return _jwt(self._account, key, "user", **UNLIMITED, **rights, resp=replies)

    @property
    def _account(self) -> nkeys.KeyPair:
        return pair(self.secret, nkeys.PREFIX_BYTE_ACCOUNT, "account")


def _jwt(issuer: nkeys.KeyPair, subject: str, type: str, **terms: object) -> str:
    claims = {"iat": int(time.time()), "iss": public(issuer), "sub": subject, "name": "signoff"}
    nats = {"nats": {"type": type, "version": 2, **terms}}
    parts = ({"typ": "JWT", "alg": "ed25519-nkey"}, claims | nats)
    signed = b".".join(urlsafe_b64encode(orjson.dumps(each)).rstrip(b"=") for each in parts)
    return (signed + b"." + urlsafe_b64encode(issuer.sign(signed)).rstrip(b"=")).decode()
