"""Makes the summaries that a store of an older format lacks, while the server already serves."""

from collections.abc import Collection
from functools import partial

from callwright.store import entries, revisions
from callwright.store.database import Database, Statement, placeholders
from callwright.store.store import Store
from callwright.store.summaries import summarizing

_BATCH = 100
# Oldest first, since a summary finds its question in the one before it.
_NEXT = f"""
    SELECT id, (SELECT tenant FROM responses WHERE responses.id = backlog.id)
    FROM backlog ORDER BY id LIMIT {_BATCH}
"""


async def has_backlog(database: Database) -> bool:
    return bool(await database.read("SELECT 1 FROM backlog LIMIT 1"))


async def work_off(store: Store) -> None:
    has_worked = False
    while rows := await store.database.read(_NEXT):
        has_worked = True
        for tenant in {tenant for _, tenant in rows if tenant}:
            ids = [one for one, owner in rows if owner == tenant]
            await revisions.revise(store.database, tenant, partial(_changes, store, tenant, ids))
        done = f"DELETE FROM backlog WHERE id IN ({placeholders(rows)})"
        await store.database.write((done, [one for one, _ in rows]))
    if has_worked:
        await store.database.scrub()


async def _changes(store: Store, tenant: str, ids: Collection[str]) -> list[Statement]:
    """Each is stored again too: an old timeline may quote a question that has been deleted."""
    found = await entries.among(store.database, tenant, ids)
    summaries = [summarizing(await entries.with_inputs(store, entry)) for entry in found]
    return [*map(entries.rewriting, found), *summaries]
