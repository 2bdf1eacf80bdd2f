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

    def opened(self) -> tuple[str, bytes]:
        """Returns the signer's fingerprint and the statement. The caller must judge the signer."""
        message = _to_be_signed(statement := b64decode(self.payload))
        for each in self.signatures if self.payloadType == STATEMENT_TYPE else ():
            if is_signed(each.keyid, message, b64decode(each.sig)):
                return each.keyid, statement
        raise Refusal("wrong_signer", "The statement is not signed, or has been changed.")


def _to_be_signed(statement: bytes) -> bytes:
    type = STATEMENT_TYPE.encode()
    return b"DSSEv1 %d %b %d %b" % (len(type), type, len(statement), statement)
