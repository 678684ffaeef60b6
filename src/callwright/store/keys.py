"""API keys. Only a hash of each is kept, and a revoked key keeps its row for good."""

import hashlib
import itertools
import re
import secrets
import time
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from callwright.config.rights import KEYLESS, Rights
from callwright.errors import SetupError
from callwright.store import revisions
from callwright.store.database import Database

KEY_PREFIX = "cw_"
COPY_SECONDS = 0.25  # How long a server trusts its copy of the keys.

_SECRET = re.compile(r"[!-~]{32,512}")
_FEWEST_DISTINCT = 8  # Only a placeholder has fewer different characters.


class Key(Struct):
    digest: str
    name: str
    tenant: str
    created_at: int
    revoked_at: int | None
    rights: Rights
    expires_at: int | None


_RIGHTS = msgspec.json.Decoder(Rights)
_encode = msgspec.json.Encoder().encode


def digest_of(secret: str) -> str:
    """A key is long and random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_secret() -> str:
    return KEY_PREFIX + secrets.token_hex(32)


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(
        self, name: str, tenant: str | None, secret: str, rights: Rights, expires_at: int | None
    ) -> tuple[Key, bool]:
        """Also says whether it is new: a deployment supplies the same key at each start."""
        for text in (name, name if tenant is None else tenant):
            if not (text.isprintable() and re.fullmatch(r"\S(.{0,198}\S)?", text)):
                raise SetupError(f"{text!r} cannot be a name. Use 1 to 200 printable characters.")
        if not _SECRET.fullmatch(secret) or len(set(secret)) < _FEWEST_DISTINCT:
            raise SetupError(
                "A key needs 32 to 512 random ASCII characters, without spaces. "
                "`openssl rand -hex 32` makes one."
            )
        digest, now = digest_of(secret), int(time.time())
        owner = tenant or await self._new_tenant(name)
        query = """
            INSERT INTO keys VALUES (?, ?, ?, ?, NULL, ?, ?) ON CONFLICT DO NOTHING RETURNING 1
        """
        if await self._change(query, digest, name, owner, now, _encode(rights), expires_at):
            return Key(digest, name, owner, now, None, rights, expires_at), True
        same = next((key for key in await self.all() if key.digest == digest), None)
        if same is None:
            raise SetupError(f"A key named '{name}' is in use. Revoke it, or take another name.")
        if same.revoked_at or same.name != name or tenant not in (None, same.tenant):
            state = "was revoked" if same.revoked_at else f"is of the tenant '{same.tenant}'"
            raise SetupError(f"That secret is the key '{same.name}', which {state}. Use a new one.")
        return same, False

    async def update(self, name: str, changes: dict[str, Any]) -> None:
        """`changes` has new values for `expires_at` and for the fields of its rights."""
        query = "UPDATE keys SET rights = ?, expires_at = ? WHERE digest = ?"
        limits = {field: value for field, value in changes.items() if field != "expires_at"}
        while True:
            is_latest = revisions.raising_from(revisions.OF_KEYS, await self.version())
            in_use = {key.name: key for key in await self.all() if not key.revoked_at}
            if not (key := in_use.get(name)):
                raise _unknown(name)
            expires_at = changes.get("expires_at", key.expires_at)
            update = query, (_encode(replace(key.rights, **limits)), expires_at, key.digest)
            if await self._database.write_if(is_latest, update) is not None:
                return

    async def revoke(self, name: str) -> None:
        query = "UPDATE keys SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL RETURNING 1"
        if not await self._change(query, int(time.time()), name):
            raise _unknown(name)

    async def all(self) -> list[Key]:
        rows = await self._database.read("SELECT * FROM keys ORDER BY created_at, name")
        return [
            Key(digest, name, tenant, created, revoked, _RIGHTS.decode(rights), expires)
            for digest, name, tenant, created, revoked, rights, expires in rows
        ]

    async def version(self) -> int:
        """Changes whenever a key does."""
        return await revisions.current(self._database, revisions.OF_KEYS)

    async def _change(self, query: str, *values: object) -> bool:
        raising = revisions.raising(revisions.OF_KEYS)
        return bool(await self._database.write(raising, (query, values)))

    async def _new_tenant(self, name: str) -> str:
        """A key never comes into another's data through its name alone."""
        taken = {KEYLESS.tenant, *(key.tenant for key in await self.all())}
        stem = name.replace(":", "-")  # The tenants of OIDC tokens have a colon.
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        return next(one for one in names if one not in taken)


def _unknown(name: str) -> SetupError:
    return SetupError(f"No key in use is named '{name}'. See `callwright keys list`.")
