"""Finds the overflow that a server hides by cutting the prompt and answering as if all were well.

Ollama drops the oldest messages, and reports only the tokens that are left. Its own `/api/chat`
can be told to refuse instead, so a prompt that might not fit is tried there first, for one token.
The real request then finds that prompt in the cache. Elsewhere the count is the only evidence.
"""

from typing import Any

import msgspec

from callwright.errors import ContextOverflow
from callwright.upstreams.chat.body import Body
from callwright.upstreams.chat.endpoint import Endpoint
from callwright.upstreams.chat.faults import fault_in
from callwright.upstreams.chat.messages import ChatMessage

_TEMPLATE_TOKENS = 512  # A generous allowance for what a chat template adds.
_FEWEST_WORDS_CUT = 500
_FEWEST_TOKENS_KEPT = 128  # A smaller count is a missing one, or leaves out what was cached.


async def try_first(endpoint: Endpoint, request: bytes) -> None:
    """Raises if the prompt of this Chat Completions request does not fit."""
    loaded = (await endpoint.metadata(endpoint.url("api/ps", at_root=True)) or {}).get("models")
    if not isinstance(loaded, list):
        return
    body = msgspec.json.decode(request)
    window = _window_of(body["model"], loaded)
    has_images = any(isinstance(message["content"], list) for message in body["messages"])
    if len(request) + _TEMPLATE_TOKENS < window and not has_images:
        return  # No token is shorter than a byte.
    trial = {
        "model": body["model"],
        "messages": [_native(message) for message in body["messages"]],
        "tools": body.get("tools"),
        "stream": False,
        "truncate": False,
        "options": {"num_predict": 1},
    }
    url = endpoint.url("api/chat", at_root=True)
    async with await endpoint.post_chat(msgspec.json.encode(trial), url) as answer:
        if answer.status != 200 and (await fault_in(answer)).is_overflow:
            size = f" to {window} tokens" if window else ""
            raise ContextOverflow(
                f"The upstream would cut it{size}. Start Ollama with a larger "
                "OLLAMA_CONTEXT_LENGTH, or give the model a larger num_ctx."
            )


def check_count(body: Body, tokens_read: int) -> None:
    """Raises if the server read fewer tokens than it was sent words, as no tokenizer would."""
    texts = (message["content"] for message in body["messages"])
    words = sum(len(text.split()) for text in texts if isinstance(text, str))
    if _FEWEST_TOKENS_KEPT <= tokens_read < words - _FEWEST_WORDS_CUT:
        raise ContextOverflow(
            f"The upstream cut it: of {words} words it read only {tokens_read} tokens. "
            "Give the model a larger context on that server."
        )


def _window_of(model: str, loaded: list[Any]) -> int:
    """The context that the model is loaded with, or 0 if it is not."""
    for entry in loaded:
        if isinstance(entry, dict) and entry.get("name") in (model, f"{model}:latest"):
            return int(entry.get("context_length") or 0)
    return 0


def _native(message: ChatMessage) -> ChatMessage:
    native = message | {"thinking": message.get("reasoning")}
    if isinstance(parts := message["content"], list):
        urls = [part["image_url"]["url"] for part in parts if "image_url" in part]
        native["images"] = [url.partition(",")[2] for url in urls]
        native["content"] = "\n".join(part["text"] for part in parts if "text" in part)
    for call in message.get("tool_calls", ()):
        call["function"]["arguments"] = msgspec.Raw(call["function"]["arguments"])
    return native
