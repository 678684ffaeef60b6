"""Starts a request's prompt with its tenant's mark, so that no two tenants share a cached one.

A template may begin with the system message, the tools, the format or the first user message, so
the mark opens each of them that can come first. No client can write before it.
"""

from typing import Any

from msgspec import Raw

from callwright.config.profiles import Profile
from callwright.upstreams.chat.messages import joined

_DESCRIPTION = b'"description":"'
_LONGEST_NAME = 64


def mark_prompt(body: dict[str, Any], mark: str, profile: Profile) -> None:
    label, messages = f"[cache {mark}]", body["messages"]
    role = "system" if profile.system_role else "user"
    if messages and messages[0]["role"] == role:
        messages[0]["content"] = joined(label, messages[0]["content"])
    else:
        opening = joined(label, profile.own_system) if profile.own_system else label
        messages.insert(0, {"role": role, "content": opening})
    if profile.moves_system and role == "system":
        for message in messages[1:2]:
            message["content"] = joined(label, message["content"])
    if tools := body.get("tools"):
        tools[0] = Raw(
            bytes(tools[0]).replace(_DESCRIPTION, _DESCRIPTION + f"{label} ".encode(), 1)
        )
    if declared := body.get("response_format", {}).get("json_schema"):
        declared["name"] = f"{mark}_{declared['name']}"[:_LONGEST_NAME]
