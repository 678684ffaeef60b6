"""Between the output of a tool search and the names of the tools that it loads."""

from collections.abc import Iterable

import msgspec
from msgspec import Raw, Struct

from callwright.protocol.decoding import decode
from callwright.protocol.items import ToolSearchOutput
from callwright.protocol.tools import mcp_name


class _Found(Struct):
    name: str = ""
    server_label: str = ""
    tools: "list[_Found] | None" = None
    allowed_tools: object = None


_FOUND = msgspec.json.Decoder(list[_Found])


def found_names(item: ToolSearchOutput) -> list[str]:
    names = []
    for tool in decode(_FOUND, item.tools, "input"):
        if isinstance(tool.allowed_tools, list):
            names += [mcp_name(tool.server_label, str(name)) for name in tool.allowed_tools]
        elif tool.tools is not None:
            names += [f"{tool.name}__{member.name}" for member in tool.tools]
        else:
            names.append(tool.name or tool.server_label)
    return names


def loading(names: Iterable[str]) -> ToolSearchOutput:
    """A hosted search only points at declared tools, so their names are enough."""
    pointers = [{"type": "function", "name": name} for name in dict.fromkeys(names)]
    return ToolSearchOutput(Raw(msgspec.json.encode(pointers)), execution="server")
