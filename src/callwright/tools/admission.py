"""The checks that every call passes, from a model or from a program: known, allowed and valid."""

from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from functools import cache
from itertools import islice
from typing import NamedTuple

from callwright.concurrency.offload import expect
from callwright.errors import costly, excerpt
from callwright.protocol.model import RUN_PROGRAM, Call
from callwright.schema.validate import Invalid
from callwright.tools.catalog import Catalog
from callwright.tools.names import SEARCH_TOOLS
from callwright.tools.offer import Offer
from callwright.tools.program_guide import path_of
from callwright.tools.tool import Tool

_NAMES_LISTED = 40
_SECONDS_PER_CALL = 30e-6
_SECONDS_PER_COMPARISON = 100e-6
_ADVICE = "Make the arguments smaller, or the tool's schema or grammar simpler."


class ValidCall(NamedTuple):
    tool: Tool
    payload: str


class Doubtful(Invalid):
    """A call that the model is asked about, and that may still go out in the end, as `call`.

    With `asks_once` it goes out when the model insists. Otherwise, when the tries have run out.
    """

    def __init__(self, fault: str, call: ValidCall, *, asks_once: bool) -> None:
        super().__init__(fault)
        self.call = call
        self.asks_once = asks_once


Verdict = ValidCall | Invalid


def verdicts_on_model(calls: Iterable[Call], offer: Offer, catalog: Catalog) -> list[Verdict]:
    return [_verdict(admit_from_model, one.name, one, offer, catalog) for one in calls]


def verdicts_on_program(calls: Iterable[tuple[str, str]], catalog: Catalog) -> list[Verdict]:
    """A loop repeats its mistake, so each call is judged once, and an unknown name once in all."""
    judged = cache(lambda name, given: _verdict(admit_from_program, name, name, given, catalog))
    return [judged(name, given if name in catalog.for_programs else "") for name, given in calls]


def _verdict(admit: Callable[..., ValidCall], name: str, *arguments: object) -> Verdict:
    try:
        with costly(f"check a call of '{excerpt(name, 100)}'", _ADVICE, "tools"):
            expect(_SECONDS_PER_CALL)
            return admit(*arguments)
    except Invalid as fault:
        return fault.with_traceback(None)


def admit_from_model(call: Call, offer: Offer, catalog: Catalog) -> ValidCall:
    """Raises `Invalid` with what the model needs in order to mend the call."""
    name = call.name if call.name in catalog.by_alias else catalog.spellings.meant_by(call.name)
    tool = offer.tools.get(name)
    if tool is None:
        known = catalog.by_alias.get(name)
        if not known and name in catalog.inventory.deferred_names:
            raise _not_loaded(name, catalog)
        if known and "direct" not in known.callers:
            raise Invalid(f"'{name}' can be called only from a program. Use {RUN_PROGRAM}.")
        raise Invalid(f"There is no tool '{excerpt(name, 100)}'. {_listing(name, offer.tools)}")
    if offer.forced_name not in (None, name):
        raise Invalid(f"'{name}' may not be called now. Call '{offer.forced_name}'.")
    try:
        arguments, fault, doubt = tool.read(call.arguments, untyped=call.untyped)
        if fault and not tool.is_lax:
            raise Invalid(f"{fault}; {doubt}" if doubt else fault)
        admitted = ValidCall(tool, tool.payload(arguments))
    except Invalid as problem:
        raise Invalid(f"Invalid arguments for '{name}': {problem}.") from None
    if problems := "; ".join(filter(None, (fault, doubt))):
        raise Doubtful(
            f"Invalid arguments for '{name}': {problems}.", admitted, asks_once=not fault
        )
    return admitted


def admit_from_program(name: str, argument: str, catalog: Catalog) -> ValidCall:
    tool = catalog.for_programs.get(name)
    if tool is None:
        if (known := catalog.by_alias.get(name)) and name in catalog.inventory.paths_of(known):
            raise Invalid(f"'{name}' is not allowed now.")
        if known:
            raise Invalid(f"A program may not call '{name}'. Call it directly.")
        if name in catalog.inventory.deferred_names:
            raise _not_loaded(name, catalog)
        raise Invalid(
            f"There is no tool '{excerpt(name, 100)}'. {_listing(f'tools.{name}', catalog.paths)}"
        )
    try:
        return ValidCall(tool, tool.from_program(argument))
    except Invalid as fault:
        raise Invalid(f"Invalid arguments for {path_of(tool)}: {fault}.") from None


def _not_loaded(name: str, catalog: Catalog) -> Invalid:
    search = SEARCH_TOOLS if catalog.inventory.search else "the tool that finds tools"
    return Invalid(f"'{name}' is not loaded yet. First call {search} with its name.")


def _listing(wanted: str, tools: Collection[str]) -> str:
    if not tools:
        return "No tool is available."
    if len(tools) <= _NAMES_LISTED:
        return f"The tools are: {', '.join(tools)}."
    expect(len(tools) * _SECONDS_PER_COMPARISON)
    nearest = get_close_matches(wanted[:100], tools, n=5) or islice(tools, 5)
    return f"There are {len(tools)} tools, among them: {', '.join(nearest)}."
