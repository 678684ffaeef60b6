"""Asks a server's tokenizer how long a request's prompt is, where it can say without generating."""

import msgspec

from callwright.config.profiles import Profile
from callwright.upstreams.chat.body import Body, encode_body
from callwright.upstreams.chat.endpoint import Endpoint

_SHAPES_THE_PROMPT = ("model", "messages", "tools", "chat_template_kwargs")


async def count_prompt(endpoint: Endpoint, body: Body, profile: Profile) -> int | None:
    tokenize = endpoint.url("tokenize", at_root=True)
    if profile.tokenizer == "chat":
        chat = {name: body[name] for name in _SHAPES_THE_PROMPT if name in body}
        count = (await endpoint.metadata(tokenize, encode_body(chat, profile)) or {}).get("count")
        return count if isinstance(count, int) else None
    if profile.tokenizer == "none" or _has_images(body):  # A rendered prompt only marks them.
        return None
    render = endpoint.url("apply-template", at_root=True)
    prompt = (await endpoint.metadata(render, encode_body(body, profile)) or {}).get("prompt")
    if not isinstance(prompt, str):
        return None
    question = msgspec.json.encode({"model": body["model"], "content": prompt, "add_special": True})
    tokens = (await endpoint.metadata(tokenize, question) or {}).get("tokens")
    return len(tokens) if isinstance(tokens, list) else None


def _has_images(body: Body) -> bool:
    return any(isinstance(message["content"], list) for message in body["messages"])
