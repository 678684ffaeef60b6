"""Applies `tool_choice` to the catalog: what the model may call in one turn, and what it must."""

from collections.abc import Sequence
from dataclasses import dataclass

from callwright.errors import InvalidRequest, unsupported
from callwright.protocol.decoding import missing_parameter
from callwright.protocol.tools import ToolChoice, ToolSelector
from callwright.tools.catalog import Catalog
from callwright.tools.kinds import Tool
from callwright.upstreams.interface import Function


@dataclass(slots=True)
class Offer:
    tools: dict[str, Tool]  # By the name that the model knows.
    functions: Sequence[Function]
    must_call: bool = False
    forced_name: str | None = None


def make_offer(catalog: Catalog, choice: ToolChoice | None, *, binding: bool) -> Offer:
    """A choice that forces a call is `binding` only in a response's first model turn."""
    if choice == "none":
        return Offer({}, ())
    offer = Offer(catalog.direct, catalog.direct_functions, must_call=choice == "required")
    if isinstance(choice, ToolSelector):
        if choice.type == "allowed_tools":
            if choice.tools is None:
                raise missing_parameter("tool_choice.tools")
            allowed = [tool for selector in choice.tools for tool in _select(catalog, selector)]
            tools = {one.function.name: one for one in allowed if "direct" in one.callers}
            offer = Offer(
                tools, [one.function for one in tools.values()], choice.mode == "required"
            )
        else:
            offer.must_call = True
            offer.forced_name = _only(catalog, choice).function.name
    if offer.must_call and not offer.tools:
        message = "tool_choice requires a call, but the model is offered no tool."
        raise InvalidRequest(message, param="tool_choice")
    if not binding:
        offer.must_call, offer.forced_name = False, None
    return offer


def _only(catalog: Catalog, selector: ToolSelector) -> Tool:
    if selector.type.startswith("web_search"):
        raise unsupported(f"tools of type '{selector.type}'", "tool_choice")
    tool, *others = _select(catalog, selector)
    if others:
        message = f"Several tools fit tool_choice '{selector.name}'. Add the 'namespace'."
        raise InvalidRequest(message, param="tool_choice")
    if "direct" not in tool.callers:
        message = (
            f"Only programs may call '{tool.name}'. To force one, set tool_choice to "
            '{"type": "programmatic_tool_calling"}.'
        )
        raise InvalidRequest(message, param="tool_choice")
    return tool


def _select(catalog: Catalog, selector: ToolSelector) -> list[Tool]:
    kind, name = selector.type, selector.name
    if kind in ("function", "custom", "namespace") and name is None:
        raise missing_parameter("tool_choice.name")
    exact = catalog.by_name.get((selector.namespace, name or ""))
    if exact and exact.type == kind:
        return [exact]
    found = [
        tool
        for tool in catalog.by_alias.values()
        if (kind == "namespace" and tool.namespace == name)
        or (kind == tool.type and name in (None, tool.name) and not selector.namespace)
    ]
    if not found and not (kind.startswith("web_search") and catalog.lacks_web_search):
        message = f"tool_choice names the {kind} tool '{name or kind}', which is not in 'tools'."
        raise InvalidRequest(message, param="tool_choice")
    return found
