"""Fits a history into a model's context, and never parts a call from its output."""

from collections.abc import Iterable

from callwright.errors import ApiError
from callwright.protocol.items import (
    FunctionCall,
    FunctionCallOutput,
    Message,
    images_of,
    text_of,
)
from callwright.protocol.model import HistoryItem, Thought

_BYTES_PER_TOKEN = 4
_TOKENS_PER_IMAGE = 1000


def is_overflow(error: ApiError) -> bool:
    return error.code == "context_length_exceeded"


def estimated_tokens(items: Iterable[HistoryItem]) -> int:
    size = images = 0
    for item in items:
        if isinstance(item, Thought | FunctionCall):
            text = item.text if isinstance(item, Thought) else item.name + item.arguments
        else:
            content = item.content if isinstance(item, Message) else item.output
            text = text_of(content)
            images += len(images_of(content))
        size += len(text.encode()) + _BYTES_PER_TOKEN
    return size // _BYTES_PER_TOKEN + images * _TOKENS_PER_IMAGE


def exchanges(history: list[HistoryItem]) -> list[list[HistoryItem]]:
    """Cuts a history into messages to the model, and replies with the outputs of their calls."""
    parts: list[list[HistoryItem]] = []
    open_calls, is_whole = 0, True
    for item in history:
        if not open_calls and (is_whole or _role(item) != "assistant"):
            parts.append([])
        parts[-1].append(item)
        open_calls += isinstance(item, FunctionCall) - isinstance(item, FunctionCallOutput)
        is_whole = isinstance(item, FunctionCallOutput) or _role(item) != "assistant"
    return parts


def truncated(history: list[HistoryItem], share: float) -> list[HistoryItem]:
    """Drops the oldest exchanges. The developer's messages, the last request and the end stay."""
    parts = exchanges(history)
    # A message may stand between a call and its output, and is then a part of their exchange.
    roles = [set(map(_role, part)) for part in parts]
    request = max((at for at, held in enumerate(roles) if "user" in held), default=0)
    excess = (1 - share) * estimated_tokens(history)
    dropped = set()
    for at, held in enumerate(roles[:-1]):
        if excess <= 0 and (held == {"user"} or at > request):  # Templates want a user first.
            break
        if at != request and held <= {"user", "assistant"}:
            dropped.add(at)
            excess -= estimated_tokens(parts[at])
    return [item for at, part in enumerate(parts) if at not in dropped for item in part]


def _role(item: HistoryItem) -> str:
    return item.role if isinstance(item, Message) else "assistant"
