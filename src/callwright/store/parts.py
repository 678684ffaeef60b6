"""The parts that a tenant's responses share. A part stays while a response or a part holds it.

A hold is a foreign key. So a write that counts on a part which has just been deleted fails whole,
and is made again with all of its parts. Nothing is locked, and nothing is read before a write.
"""

from contextlib import suppress
from typing import TypeVar

from msgspec.json import Decoder

from callwright.errors import NotFound
from callwright.store.database import Conflict, Database, Statement, placeholders
from callwright.store.packing import Packer, as_list, digests_in, unpacked

T = TypeVar("T")

_KNOWN_DIGESTS = 100_000  # About 10 MB.
_BATCH = 500
_TRIES = 4

_ADD = "INSERT INTO parts VALUES (?, ?) ON CONFLICT DO NOTHING"
_HOLD = "INSERT INTO holds VALUES (?, ?) ON CONFLICT DO NOTHING"
_WITH_ALL_BELOW = """
    WITH RECURSIVE wanted (digest) AS (
        SELECT digest FROM parts WHERE digest IN ({})
        UNION SELECT part FROM wanted JOIN holds ON holder = wanted.digest
    )
    SELECT digest, (SELECT content FROM parts WHERE parts.digest = wanted.digest) FROM wanted
"""


class Parts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: set[bytes] = set()  # Those that this process has seen stored.

    async def write_if(
        self, condition: Statement | None, statements: list[Statement], holder: bytes, of: Packer
    ) -> bool:
        """Commits the statements together with the packer's parts, which `holder` then holds."""
        tries_left = _TRIES
        while True:
            adding = self._adding(holder, of) if of.parts else []
            try:
                if await self._database.write_if(condition, *adding, *statements) is None:
                    return False
                break
            except Conflict:
                self._known.difference_update(of.parts)
                if not (tries_left := tries_left - 1):
                    raise
        self._known.update(of.parts)
        if len(self._known) > _KNOWN_DIGESTS:
            self._known.clear()
        return True

    async def unpack(self, lists: list[bytes], decoder: Decoder[list[T | bytes]]) -> list[list[T]]:
        packed = [decoder.decode(one) for one in lists]
        wanted = list({one for entries in packed for one in entries if isinstance(one, bytes)})
        contents: dict[bytes, bytes] = {}
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            query = _WITH_ALL_BELOW.format(placeholders(batch))
            contents.update(await self._database.read(query, *batch))
        if not all(digest in contents for digest in wanted):
            raise NotFound("The response has just been deleted.")
        return [unpacked(entries, contents, decoder) for entries in packed]

    def _adding(self, holder: bytes, packer: Packer) -> list[Statement]:
        """In one order, so that two such commits cannot wait for each other."""
        new = {one: packer.parts[one] for one in sorted(packer.parts.keys() - self._known)}
        holders = (*new.items(), (holder, packer.top))
        holds = [(one, part) for one, entries in holders for part in sorted(digests_in(entries))]
        return [
            *((_ADD, (digest, as_list(entries))) for digest, entries in new.items()),
            *((_HOLD, hold) for hold in holds),
        ]


def releasing(holders: str) -> list[str]:
    """Ends the holds for which this condition is true. `delete_loose` must follow the commit."""
    return [
        f"INSERT INTO loose_parts SELECT part FROM holds WHERE {holders}",
        f"DELETE FROM holds WHERE {holders}",
    ]


async def delete_loose(database: Database) -> None:
    """Deletes the released parts that nothing holds any more, and then what only those held."""
    find = f"SELECT digest FROM loose_parts LIMIT {_BATCH}"
    while digests := [one for (one,) in await database.read(find)]:
        among = f"IN ({placeholders(digests)})"
        is_free = "NOT EXISTS (SELECT 1 FROM holds WHERE part = digest)"
        is_gone = "NOT EXISTS (SELECT 1 FROM parts WHERE digest = holder)"
        queries = [
            # First, so that a release which commits meanwhile is either seen or stays listed.
            f"DELETE FROM loose_parts WHERE digest {among}",
            f"DELETE FROM parts WHERE digest {among} AND {is_free}",
            *releasing(f"holder {among} AND {is_gone}"),
        ]
        with suppress(Conflict):  # A new response has taken hold of one.
            await database.write(*((query, digests) for query in queries))
