"""Applies `tool_choice` to the catalog: what the model may call in one turn, and what it must."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from callwright.errors import InvalidRequest, unsupported
from callwright.protocol.decoding import missing_parameter
from callwright.protocol.model import RUN_PROGRAM, Function
from callwright.protocol.tools import ToolChoice, ToolSelector
from callwright.tools.catalog import Catalog
from callwright.tools.tool import Key, Tool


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
            if catalog.inventory.keeps_programs and catalog.for_programs:
                allowed.append(catalog.direct[RUN_PROGRAM])
            offer = _of(allowed, must_call=choice.mode == "required")
        elif choice.type == "mcp" and choice.name is None:
            offer = _of(_select(catalog, choice), must_call=True) if binding else offer
        else:
            forced = _only(catalog, choice)
            if forced.function.name not in offer.tools:  # To force a deferred tool loads it.
                offer = _of([*offer.tools.values(), forced], must_call=True)
            offer.must_call, offer.forced_name = True, forced.function.name
    if offer.must_call and not offer.tools:
        message = "tool_choice requires a call, but the model is offered no tool."
        raise InvalidRequest(message, param="tool_choice")
    if not binding:
        offer.must_call, offer.forced_name = False, None
    elif offer.must_call and catalog.inventory.keeps_programs:
        # The client is owed a call, and a program might make none.
        return _narrowed(offer, lambda tool: tool.runner != "sandbox")
    return offer


def allowed_in_kept_programs(catalog: Catalog, choice: ToolChoice | None) -> frozenset[Key] | None:
    """A client takes their calls for the model's, so its `allowed_tools` binds them too."""
    if not (catalog.inventory.keeps_programs and isinstance(choice, ToolSelector)):
        return None
    if choice.type != "allowed_tools":
        return None
    allowed: list[Tool] = []
    for selector in choice.tools or ():
        with suppress(InvalidRequest):  # Its MCP server may not have been listed yet.
            allowed += _select(catalog, selector)
    return frozenset(tool.key for tool in allowed)


def without_hosted_tools(offer: Offer) -> Offer:
    return _narrowed(offer, lambda tool: not tool.is_hosted)


def _narrowed(offer: Offer, stays: Callable[[Tool], bool]) -> Offer:
    kept = list(filter(stays, offer.tools.values()))
    if len(kept) == len(offer.tools):
        return offer
    is_met = offer.forced_name in (None, *(one.function.name for one in kept)) and bool(kept)
    narrowed = _of(kept, must_call=offer.must_call and is_met)
    narrowed.forced_name = offer.forced_name if is_met else None
    return narrowed


def _of(tools: Iterable[Tool], *, must_call: bool) -> Offer:
    direct = {one.function.name: one for one in tools if "direct" in one.callers}
    return Offer(direct, [one.function for one in direct.values()], must_call)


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
    if kind == "mcp" and selector.server_label is None:
        raise missing_parameter("tool_choice.server_label")
    exact = catalog.find(selector.namespace, name or "")
    if exact and exact.type == kind:
        return [exact]
    known = dict.fromkeys([*catalog.by_alias.values(), *catalog.inventory.deferred])
    is_declared = kind != "programmatic_tool_calling" or catalog.inventory.asks_for_programs
    found = [tool for tool in known if is_declared and _fits(tool, selector)]
    if not found and not (kind.startswith("web_search") and catalog.inventory.lacks_web_search):
        shown = name or selector.server_label or kind
        message = f"tool_choice names the {kind} tool '{shown}', which is not in 'tools'."
        raise InvalidRequest(message, param="tool_choice")
    return found


def _fits(tool: Tool, selector: ToolSelector) -> bool:
    if selector.type == "namespace":
        return tool.namespace == selector.name
    if selector.type != tool.type or selector.namespace:
        return False
    is_named = selector.name in (None, tool.own_name)
    return is_named and tool.server_label in (None, selector.server_label)
