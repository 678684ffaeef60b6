"""Turns a credential into a grant. A new key works at once."""

import math
import time
from typing import TYPE_CHECKING, NamedTuple

from callwright.auth.snapshot import Snapshot
from callwright.config.rights import Grant
from callwright.config.settings import OidcConfig
from callwright.errors import Unauthorized
from callwright.store.keys import COPY_SECONDS, KEY_PREFIX, Keys, digest_of

if TYPE_CHECKING:
    from callwright.auth.oidc import Issuers


class _Keyring(NamedTuple):
    version: int | None
    grants: dict[str, tuple[Grant, float]]  # By the key's digest, with its expiry.
    has_had_keys: bool


class Credentials:
    def __init__(self, keys: Keys, issuers: list[OidcConfig]) -> None:
        self._keys = keys
        self._keyring = Snapshot(
            _Keyring(None, {}, False), self._load, max_age=COPY_SECONDS, pause=0.01
        )
        self._issuers: Issuers | None = None
        if issuers:
            from callwright.auth import oidc

            self._issuers = oidc.Issuers(issuers)

    async def are_required(self) -> bool:
        return (await self._keyring.recent()).has_had_keys or self._issuers is not None

    async def grant_for(self, token: str) -> Grant | None:
        """None if this server is keyless."""
        keyring, is_key = await self._keyring.recent(), token.startswith(KEY_PREFIX)
        if token and (is_key or keyring.grants):
            digest = digest_of(token)
            if is_key and digest not in keyring.grants:
                keyring = await self._keyring.current()
            if digest in keyring.grants:
                grant, expires_at = keyring.grants[digest]
                if time.time() >= expires_at:
                    raise Unauthorized("The API key has expired.")
                return grant
        if self._issuers and not is_key and token.count(".") == 2:
            return await self._issuers.grant_for(token)
        if not (keyring.has_had_keys or self._issuers):
            return None
        if token:
            raise Unauthorized("The API key is not valid. It may have been revoked.")
        raise Unauthorized(
            "An API key is needed, as 'Authorization: Bearer KEY', 'x-api-key' or 'api-key'."
        )

    async def _load(self, known: _Keyring) -> _Keyring:
        if (version := await self._keys.version()) == known.version:
            return known
        keys = await self._keys.all()
        grants = {
            key.digest: (
                Grant(key.tenant, key.digest, key.rights, key.name),
                key.expires_at or math.inf,
            )
            for key in keys
            if key.revoked_at is None
        }
        return _Keyring(version, grants, has_had_keys=known.has_had_keys or bool(keys))
