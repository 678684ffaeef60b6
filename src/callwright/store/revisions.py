"""Numbers that rise when something changes, so that every process knows when its copy is stale.

Each tenant has one for its stored responses, which rises when one is deleted or amended.
"""

from collections.abc import Awaitable, Callable

from callwright.store.database import Database, Statement

OF_KEYS = ""  # No tenant has this name.

_OR_RAISE = "ON CONFLICT (name) DO UPDATE SET number = revisions.number + 1"


async def current(database: Database, name: str) -> int:
    rows = await database.read("SELECT number FROM revisions WHERE name = ?", name)
    return int(rows[0][0]) if rows else 0


def raising(name: str) -> Statement:
    return f"INSERT INTO revisions VALUES (?, 1) {_OR_RAISE}", [name]


def raising_from(name: str, number: int) -> Statement:
    """Returns a row only if nobody else has raised it since."""
    return f"{raising(name)[0]} WHERE revisions.number = ? RETURNING 1", (name, number)


async def revise(
    database: Database, tenant: str, changes: Callable[[], Awaitable[list[Statement]]]
) -> None:
    """For changes that write back what they have read, and so could undo a deletion.

    They are made again if the tenant's revision has risen before their commit.
    """
    while True:
        is_latest = raising_from(tenant, await current(database, tenant))
        if await database.write_if(is_latest, *await changes()) is not None:
            return


def raising_for(responses: str) -> str:
    """For the tenants of the responses for which this condition is true."""
    tenants = f"SELECT DISTINCT tenant, 1 FROM responses WHERE {responses} ORDER BY tenant"
    return f"INSERT INTO revisions {tenants} {_OR_RAISE}"
