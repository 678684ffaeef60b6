"""Turns a credential into a grant. A new key works at once."""

from typing import TYPE_CHECKING, NamedTuple

from callwright.auth.snapshot import Snapshot
from callwright.config.rights import Grant
from callwright.config.settings import OidcConfig
from callwright.errors import Unauthorized
from callwright.store.database import Row
from callwright.store.keys import COPY_SECONDS, KEY_PREFIX, Keys, digest_of

if TYPE_CHECKING:
    from callwright.auth.oidc import Issuer


class _Keyring(NamedTuple):
    version: Row
    grants: dict[str, Grant]
    has_had_keys: bool


class Credentials:
    def __init__(self, keys: Keys, oidc: OidcConfig | None) -> None:
        self._keys = keys
        self._keyring = Snapshot(
            _Keyring((), {}, False), self._load, max_age=COPY_SECONDS, pause=0.01
        )
        self._issuer: Issuer | None = None
        if oidc:
            from callwright.auth import oidc as tokens

            self._issuer = tokens.Issuer(oidc)

    async def are_required(self) -> bool:
        return (await self._keyring.recent()).has_had_keys or self._issuer is not None

    async def grant_for(self, token: str) -> Grant | None:
        """None if this server is keyless."""
        if token.startswith(KEY_PREFIX):
            digest = digest_of(token)
            grant = (await self._keyring.recent()).grants.get(digest)
            if grant := grant or (await self._keyring.current()).grants.get(digest):
                return grant
        elif token and self._issuer:
            return await self._issuer.grant_for(token)
        if not await self.are_required():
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
        in_use = (key for key in keys if key.revoked_at is None)
        grants = {key.digest: Grant(key.tenant, key.digest, key.rights) for key in in_use}
        return _Keyring(version, grants, has_had_keys=known.has_had_keys or bool(keys))
