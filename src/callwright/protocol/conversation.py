"""The Conversation object."""

from msgspec import Struct


class Conversation(Struct):
    id: str
    created_at: int
    metadata: dict[str, str]
    object: str = "conversation"
