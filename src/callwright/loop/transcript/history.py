"""Shows a transcript as a model knows it: tools under their aliases, and what was sealed opened."""

from callwright.auth.seal import Seal
from callwright.concurrency.offload import expect
from callwright.loop.transcript.pending import SECONDS_PER_ITEM, Visible
from callwright.loop.transcript.summaries import Summary
from callwright.protocol.items import Compaction, FunctionCall, Message, Reasoning
from callwright.protocol.model import HistoryItem, Thought
from callwright.tools.catalog import Catalog

_PURPOSE = "reasoning"


def history_for_model(items: list[Visible], catalog: Catalog, seal: Seal) -> list[HistoryItem]:
    expect(len(items) * SECONDS_PER_ITEM)
    history: list[HistoryItem] = []
    for item in items:
        if isinstance(item, FunctionCall):
            name = catalog.alias_of(item.namespace, item.name)
            history.append(FunctionCall(item.arguments, name, call_id=item.call_id))
        elif isinstance(item, Reasoning):
            history.append(_thought(item, seal))
        elif isinstance(item, Compaction):
            history = Summary.of(item, seal).in_place_of(history)
        else:
            history.append(item)
    return history


def without_earlier_thoughts(history: list[HistoryItem]) -> list[HistoryItem]:
    """Leaves only the reasoning since the user last spoke."""
    said = (at for at, one in enumerate(history) if isinstance(one, Message) and one.role == "user")
    start = max(said, default=0)
    return [one for at, one in enumerate(history) if at >= start or not isinstance(one, Thought)]


def seal_thought(thought: Thought, seal: Seal) -> str:
    return seal.close(thought, _PURPOSE)


def _thought(item: Reasoning, seal: Seal) -> Thought:
    """Reasoning that another server sealed means nothing to this model, and is passed over."""
    if item.encrypted_content and (sealed := seal.open(item.encrypted_content, Thought, _PURPOSE)):
        return sealed
    return Thought("".join(part.text for part in item.content or item.summary))
