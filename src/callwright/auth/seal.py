"""Seals state that clients carry for us, under the store's key and for one tenant and purpose."""

import base64
import binascii
import hmac
import json
from typing import TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

T = TypeVar("T")

_VERSION = "v1."


class Seal:
    """Authenticated encryption. SIV needs no nonce, so a key never wears out."""

    def __init__(self, key: bytes, tenant: str) -> None:
        self._key = hmac.digest(key, tenant.encode(), "sha512")
        self._cipher = AESSIV(self._key)
        self.cache_salt = self.sign("prompt cache")

    def under(self, purpose: str, *secret: str) -> "Seal":
        """A seal that the store's key does not give by itself: it also takes these texts."""
        return Seal(self._key, json.dumps([purpose, *secret]))

    def encrypt(self, plain: bytes) -> bytes:
        return self._cipher.encrypt(plain, None)

    def decrypt(self, sealed: bytes) -> bytes:
        return self._cipher.decrypt(sealed, None)

    def sign(self, purpose: str, *bound: str) -> str:
        """A short mark that only this store can make, and only for these texts."""
        return self._cipher.encrypt(b"-", _context(purpose, bound))[:16].hex()

    def close(self, value: object, purpose: str, *bound: str) -> str:
        """A token that holds `value`, and opens only beside the same `bound` texts."""
        sealed = self._cipher.encrypt(msgspec.json.encode(value), _context(purpose, bound))
        return _VERSION + base64.urlsafe_b64encode(sealed).decode()

    def open(self, token: str, kind: type[T], purpose: str, *bound: str) -> T | None:
        """The token's value, or None if it was not sealed for exactly this use."""
        if not token.startswith(_VERSION):
            return None
        try:
            sealed = base64.urlsafe_b64decode(token[len(_VERSION) :])
            plain = self._cipher.decrypt(sealed, _context(purpose, bound))
        except (InvalidTag, binascii.Error, ValueError):
            return None
        return msgspec.json.decode(plain, type=kind)


def _context(purpose: str, bound: tuple[str, ...]) -> list[bytes]:
    return [text.encode() for text in (purpose, *bound)]
