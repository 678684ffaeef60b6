"""API keys. Only a hash of each is kept, and a revoked key keeps its row for good."""

import hashlib
import itertools
import re
import secrets
import time

import msgspec
from msgspec import Struct

from callwright.config.rights import KEYLESS, Rights
from callwright.errors import SetupError
from callwright.store.database import Database, Row

KEY_PREFIX = "cw_"
COPY_SECONDS = 0.25  # How long a server trusts its copy of the keys.


class Key(Struct):
    digest: str
    name: str
    tenant: str
    created_at: int
    revoked_at: int | None
    rights: Rights


def digest_of(secret: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, name: str, tenant: str | None, rights: Rights) -> tuple[str, Key]:
        """Returns the secret too, which cannot be had again."""
        for text in (name, name if tenant is None else tenant):
            if not (text.isprintable() and re.fullmatch(r"\S(.{0,198}\S)?", text)):
                raise SetupError(f"{text!r} cannot be a name. Use 1 to 200 printable characters.")
        secret = KEY_PREFIX + secrets.token_hex(32)
        tenant = tenant or await self._new_tenant(name)
        key = Key(digest_of(secret), name, tenant, int(time.time()), None, rights)
        query = (
            "INSERT INTO keys VALUES (?, ?, ?, ?, NULL, ?, NULL) ON CONFLICT DO NOTHING RETURNING 1"
        )
        row = (key.digest, name, tenant, key.created_at, msgspec.json.encode(rights))
        if not await self._database.write((query, row)):
            raise SetupError(f"A key named '{name}' is in use. Revoke it, or take another name.")
        return secret, key

    async def revoke(self, name: str) -> None:
        query = "UPDATE keys SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL RETURNING 1"
        if not await self._database.write((query, (int(time.time()), name))):
            raise SetupError(f"No key in use is named '{name}'. See `callwright keys list`.")

    async def all(self) -> list[Key]:
        rows = await self._database.read("SELECT * FROM keys ORDER BY created_at, name")
        return [
            Key(digest, name, tenant, created, revoked, msgspec.json.decode(rights, type=Rights))
            for digest, name, tenant, created, revoked, rights, _ in rows
        ]

    async def version(self) -> Row:
        """Changes whenever a key is made or revoked."""
        return (await self._database.read("SELECT count(*), count(revoked_at) FROM keys"))[0]

    async def _new_tenant(self, name: str) -> str:
        """A key never comes into another's data through its name alone."""
        taken = {KEYLESS.tenant, *(key.tenant for key in await self.all())}
        stem = name.replace(":", "-")  # The tenants of OIDC tokens have a colon.
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        return next(one for one in names if one not in taken)
