"""Items that clients write in other forms, and the ordinary ones that they stand for."""

import msgspec
from msgspec import Raw, Struct

from callwright.protocol.decoding import decode
from callwright.protocol.items import (
    Content,
    FunctionCall,
    FunctionCallOutput,
    InputText,
    Item,
    ItemReference,
    Message,
    Tagged,
)


class _Head(Struct):
    type: str | None = None
    id: str | None = None
    role: str | None = None
    content: Raw = Raw()
    call_id: str | None = None
    name: str | None = None


class _UnaskedOutput(Struct):
    """What a tool reports without having been called."""

    name: str
    output: Content
    namespace: str | None = None


class _AgentText(Tagged, tag="encrypted_content"):
    encrypted_content: str  # Only OpenAI's models encrypt it, so here it is plain.


class _AgentMessage(Struct):
    """From one of Codex CLI's agents to another. Its text names the sender."""

    content: list[InputText | _AgentText]


_HEAD = msgspec.json.Decoder(_Head)
_MESSAGE = msgspec.json.Decoder(Message)
_UNASKED_OUTPUT = msgspec.json.Decoder(_UnaskedOutput)
_AGENT_MESSAGE = msgspec.json.Decoder(_AgentMessage)


def equivalents_of(raw: Raw, at: str) -> list[Item | ItemReference]:
    """Empty for an item that has no other form than its own."""
    head = decode(_HEAD, raw, at)
    if head.type is None:
        is_reference = not (head.role or head.content)
        return [ItemReference(head.id) if head.id and is_reference else decode(_MESSAGE, raw, at)]
    if head.type == "agent_message":
        parts = decode(_AGENT_MESSAGE, raw, at).content
        texts = (one.text if isinstance(one, InputText) else one.encrypted_content for one in parts)
        return [Message("user", "".join(texts), id=head.id)]
    if head.type == "function_call_output" and head.name and head.call_id is None:
        # Templates show a tool's words only after a call, and they must not pass for the user's.
        given, call_id = decode(_UNASKED_OUTPUT, raw, at), "unasked"
        return [
            FunctionCall("{}", given.name, given.namespace, call_id=call_id),
            FunctionCallOutput(given.output, call_id=call_id, id=head.id),
        ]
    return []
