"""Shows a transcript as a model knows it: every tool is a function, under its alias."""

from callwright.protocol.items import (
    CustomToolCall,
    FunctionCall,
    FunctionCallOutput,
    Item,
    Message,
    Program,
    ProgramOutput,
    Reasoning,
)
from callwright.schema.repair import encode
from callwright.seal import Seal
from callwright.tools.catalog import Catalog
from callwright.tools.kinds import arguments_of
from callwright.upstreams.interface import RUN_PROGRAM, HistoryItem, Thought

_PURPOSE = "reasoning"


def history_for_model(items: list[Item], catalog: Catalog, seal: Seal) -> list[HistoryItem]:
    history: list[HistoryItem] = []
    for item in items:
        if isinstance(item, Message | FunctionCallOutput):
            history.append(item)
        elif isinstance(item, FunctionCall | CustomToolCall):
            name = catalog.alias_of(item.namespace, item.name)
            history.append(FunctionCall(arguments_of(item), call_id=item.call_id, name=name))
        elif isinstance(item, Reasoning):
            history.append(_thought(item, seal))
        elif isinstance(item, Program):
            arguments = encode({"code": item.code})
            history.append(FunctionCall(arguments, call_id=item.call_id, name=RUN_PROGRAM))
        elif isinstance(item, ProgramOutput):
            history.append(
                FunctionCallOutput(call_id=item.call_id, output=item.result, status=item.status)
            )
        else:
            history.append(FunctionCallOutput(call_id=item.call_id, output=item.output))
    return history


def seal_thought(thought: Thought, seal: Seal) -> str:
    return seal.close(thought, _PURPOSE)


def _thought(item: Reasoning, seal: Seal) -> Thought:
    """Reasoning that another server sealed means nothing to this model, and is passed over."""
    if item.encrypted_content and (sealed := seal.open(item.encrypted_content, Thought, _PURPOSE)):
        return sealed
    return Thought("".join(part.text for part in item.content or item.summary))
