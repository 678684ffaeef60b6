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
# A response that a crash left in progress may have been given its end since it was read.
_ENDED = """
    UPDATE summaries SET status = (SELECT status FROM responses WHERE responses.id = summaries.id)
    WHERE id = ?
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
    """Each timeline is stored again too: an old one may quote a question that has been deleted."""
    found = await entries.among(store.database, tenant, ids)
    summaries = [summarizing(await entries.with_inputs(store, entry)) for entry in found]
    unfinished = [entry.response.id for entry in found if entry.response.status == "in_progress"]
    return [*map(entries.retiming, found), *summaries, *((_ENDED, [one]) for one in unfinished)]
