"""Starts a request's prompt with its tenant's mark, so that no two tenants share a cached one.

A template may begin with the system message, the tools, the format or the first user message, so
the mark opens each of them that can come first. No client can write before it. It never makes a
system message of its own, which would displace the template's default one.
"""

import re
from typing import Any

from msgspec import Raw

from callwright.config.profiles import Profile
from callwright.errors import InvalidRequest, excerpt
from callwright.upstreams.chat.messages import ChatMessage, joined

_DESCRIPTION = b'"description":"'
_LONGEST_NAME = 64
_WORD = re.compile(r"[\w.-]{0,32}", re.ASCII)


def mark_prompt(body: dict[str, Any], mark: str, profile: Profile) -> None:
    label, messages = f"[cache {mark}]", body["messages"]
    has_system = bool(messages) and messages[0]["role"] == "system"
    if has_system:
        _open(messages, 0, label)
    if not has_system or profile.moves_system:
        _open(messages, int(has_system), label)
    if tools := body.get("tools"):
        tools[0] = Raw(
            bytes(tools[0]).replace(_DESCRIPTION, _DESCRIPTION + f"{label} ".encode(), 1)
        )
    if declared := body.get("response_format", {}).get("json_schema"):
        declared["name"] = f"{mark}_{declared['name']}"[:_LONGEST_NAME]


def refuse_text_before_mark(server_fields: dict[str, Any]) -> None:
    """A template may open with any of its arguments, so a text there could imitate a mark."""
    arguments = server_fields.get("chat_template_kwargs")
    for name, value in arguments.items() if isinstance(arguments, dict) else ():
        if isinstance(value, list | dict) or not _WORD.fullmatch(str(value)):
            param = f"chat_template_kwargs.{excerpt(name, 100)}"
            message = (
                f"On a server with keys, '{param}' must be a boolean, a number or one word, since "
                "a text could reach into another tenant's cached prompt. Use a system message."
            )
            raise InvalidRequest(message, param=param, code="unsupported_value")


def _open(messages: list[ChatMessage], at: int, label: str) -> None:
    if at < len(messages) and messages[at]["role"] != "assistant":
        messages[at]["content"] = joined(label, messages[at]["content"])
    else:  # A model would copy a mark in its own words.
        messages.insert(at, {"role": "user", "content": label})
