"""The Conversation object, and the requests that change one."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

from callwright.protocol.request import Metadata

NewItems = Annotated[list[Raw], Meta(max_length=20)]


class Conversation(Struct):
    id: str
    created_at: int
    metadata: dict[str, str]
    object: str = "conversation"


class CreateConversation(Struct):
    items: NewItems | None = None
    metadata: Metadata | None = None


class UpdateConversation(Struct):
    metadata: Metadata | None


class AddItems(Struct):
    items: NewItems
