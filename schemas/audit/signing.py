"""The installation's Ed25519 key. Its fingerprint is the whole public key."""

from base64 import b64decode, b64encode

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, Field

from domain.refusals import Refusal

STATEMENT_TYPE = "application/vnd.in-toto+json"


class Signer:
    def __init__(self, secret: str) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(secret))
        self.fingerprint = self._key.public_key().public_bytes_raw().hex()

    def sign(self, message: bytes) -> bytes:
        return self._key.sign(message)


def is_signed(fingerprint: str, message: bytes, signature: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(fingerprint)).verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return True


def require_signer(found: str, pinned: str | None) -> None:
    if pinned and found != pinned:
        raise Refusal("wrong_signer", f"It is signed by {found:.64}, not by {pinned}.")


class Signature(BaseModel):
    keyid: str = ""
    sig: str


class Dsse(BaseModel):
    """A signed in-toto statement."""

    payloadType: str
    payload: str
    signatures: list[Signature] = Field(max_length=10)

    @classmethod
    def of(cls, statement: bytes, signer: Signer) -> "Dsse":
        sig = b64encode(signer.sign(_to_be_signed(statement))).decode()
        signatures = [Signature(keyid=signer.fingerprint, sig=sig)]
        payload = b64encode(statement).decode()
        return cls(payloadType=STATEMENT_TYPE, payload=payload, signatures=signatures)

    def opened(self, fingerprint: str) -> bytes:
        message = _to_be_signed(statement := b64decode(self.payload))
        signed = (is_signed(fingerprint, message, b64decode(each.sig)) for each in self.signatures)
        if self.payloadType != STATEMENT_TYPE or not any(signed):
            advice = f"The statement is not signed by {fingerprint}, or has been changed."
            raise Refusal("wrong_signer", advice)
        return statement


def _to_be_signed(statement: bytes) -> bytes:
    type = STATEMENT_TYPE.encode()
    return b"DSSEv1 %d %b %d %b" % (len(type), type, len(statement), statement)
