"""The key that seals what clients carry. It lives in the store, so that every replica has it."""

import secrets

from callwright.store.database import Database


async def sealing_key(database: Database) -> bytes:
    query = "SELECT value FROM secrets WHERE name = 'seal'"
    rows = await database.read(query) or await database.write(
        (
            "INSERT INTO secrets VALUES ('seal', ?) ON CONFLICT DO NOTHING",
            [secrets.token_bytes(32)],
        ),
        (query, []),
    )
    return bytes(rows[0][0])
