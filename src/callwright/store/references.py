"""Puts the stored item in the place of each `item_reference`."""

from collections.abc import Sequence

from callwright.errors import NotFound, excerpt
from callwright.protocol.ids import response_id_in
from callwright.protocol.items import Item, ItemReference
from callwright.store.store import Store

_IDS_PER_QUERY = 1000


async def resolved(store: Store, tenant: str, given: Sequence[Item | ItemReference]) -> list[Item]:
    wanted = [item.id for item in given if isinstance(item, ItemReference)]
    found: dict[str | None, Item] = {}
    for start in range(0, len(wanted), _IDS_PER_QUERY):
        await _find(store, tenant, wanted[start : start + _IDS_PER_QUERY], found)
    return [found[item.id] if isinstance(item, ItemReference) else item for item in given]


async def _find(store: Store, tenant: str, ids: list[str], found: dict[str | None, Item]) -> None:
    for column in ("output", "input"):
        if owners := {owner for one in ids if one not in found and (owner := response_id_in(one))}:
            items = await store.responses.items_of(tenant, owners, column)
            found |= {item.id: item for item in items if item.id not in found}
    if missing := [one for one in ids if one not in found]:
        items = await store.conversations.items_with_ids(tenant, missing)
        found |= {item.id: item for item in items}
    for one in missing:
        if one not in found:
            raise NotFound(
                f"Item with id '{excerpt(one, 100)}' not found. Items are not kept when 'store' is "
                "false: send the item itself.",
                param="input",
            )
