"""The catalog: a request's tools, compiled once and then found by the bytes that declared them."""

from collections.abc import Iterator
from functools import cached_property

import msgspec
from cachetools import LRUCache
from msgspec import Raw, Struct

from callwright.errors import InvalidRequest, unsupported
from callwright.protocol.decoding import decode
from callwright.protocol.tools import (
    CustomTool,
    FunctionTool,
    Namespace,
    ProgrammaticToolCalling,
    ToolSpec,
)
from callwright.tools import names, program_guide
from callwright.tools.kinds import ClientCustomTool, ClientFunction, RunProgram, Tool
from callwright.upstreams.interface import RUN_PROGRAM, Function, ProgramTools

_CACHED_SOURCE_BYTES = 8 * 1024 * 1024
_ENTRY_OVERHEAD_BYTES = 2048


class _Typed(Struct):
    type: str


_RAW_LIST = msgspec.json.Decoder[list[Raw] | None](list[Raw] | None)
_TYPED = msgspec.json.Decoder(_Typed)
_SPEC = msgspec.json.Decoder[ToolSpec](ToolSpec)
_KNOWN_TYPES = {"function", "custom", "namespace", "programmatic_tool_calling"}


class Catalog:
    def __init__(self, specs: dict[str, ToolSpec], *, lacks_web_search: bool) -> None:
        """Takes each tool under its place in the request, which errors name."""
        self.echo = Raw(msgspec.json.encode(list(specs.values())))
        self.lacks_web_search = lacks_web_search
        self.by_name: dict[tuple[str | None, str], Tool] = {}
        self.by_alias: dict[str, Tool] = {}
        self.for_programs: dict[str, Tool] = {}
        self.program_tools: ProgramTools | None = None
        has_programs = any(isinstance(spec, ProgrammaticToolCalling) for spec in specs.values())
        self._taken = {RUN_PROGRAM} if has_programs else set()
        for member in _members(specs):
            self._add(*member)
        if has_programs:
            declarations = program_guide.declare(self.for_programs.values())
            functions = [tool.function for tool in self.for_programs.values()]
            self.program_tools = ProgramTools(functions, declarations)
            self.by_alias[RUN_PROGRAM] = RunProgram(
                program_guide.describe_run_program(declarations)
            )
        for tool in self.by_alias.values():
            if "direct" not in tool.callers and not has_programs:
                raise InvalidRequest(
                    f"Only programs may call the tool '{tool.name}', but programs are off. Add "
                    '{"type": "programmatic_tool_calling"} to the tools.',
                    param="tools",
                )

    @cached_property
    def direct(self) -> dict[str, Tool]:
        return {alias: tool for alias, tool in self.by_alias.items() if "direct" in tool.callers}

    @cached_property
    def direct_functions(self) -> list[Function]:
        return [tool.function for tool in self.direct.values()]

    def alias_of(self, namespace: str | None, name: str) -> str:
        """Also for a tool that was called earlier and is no longer offered."""
        tool = self.by_name.get((namespace, name))
        return tool.function.name if tool else names.alias(namespace, name, self._taken)

    def _add(self, spec: FunctionTool | CustomTool, group: Namespace | None, param: str) -> None:
        namespace = group.name if group else None
        in_programs = names.qualified(namespace, spec.name)
        is_programmatic = "programmatic" in (spec.allowed_callers or ())
        if (namespace, spec.name) in self.by_name or (
            is_programmatic and in_programs in self.for_programs
        ):
            raise InvalidRequest(f"Two tools are named '{in_programs}'.", param=f"{param}.name")
        alias = names.alias(namespace, spec.name, self._taken)
        tool = (
            ClientFunction(spec, namespace, alias, param)
            if isinstance(spec, FunctionTool)
            else ClientCustomTool(spec, namespace, alias, param)
        )
        if group and group.description:
            tool.function.description = f"({group.description}) {tool.function.description}"
        self._taken.add(alias)
        self.by_name[namespace, spec.name] = self.by_alias[alias] = tool
        if is_programmatic:
            self.for_programs[in_programs] = tool


class Catalogs:
    def __init__(self, max_tools: int) -> None:
        self._max_tools = max_tools
        self._cache: LRUCache[bytes, tuple[Catalog, int]] = LRUCache(
            _CACHED_SOURCE_BYTES, getsizeof=lambda entry: entry[1]
        )

    def of(self, tools: Raw) -> Catalog:
        source = bytes(tools)
        if cached := self._cache.get(source):
            return cached[0]
        try:
            catalog = self._compile(source)
        except RecursionError:
            raise InvalidRequest("A schema is nested too deeply.", param="tools") from None
        size = min(len(source) + _ENTRY_OVERHEAD_BYTES, _CACHED_SOURCE_BYTES)
        self._cache[source] = (catalog, size)
        return catalog

    def _compile(self, source: bytes) -> Catalog:
        specs = {}
        lacks_web_search = False
        listed = decode(_RAW_LIST, source, "tools")
        for index, raw in enumerate(listed or ()):
            param = f"tools[{index}]"
            kind = decode(_TYPED, raw, param).type
            if kind.startswith("web_search"):  # Codex CLI offers it by default.
                lacks_web_search = True
            elif kind in _KNOWN_TYPES:
                specs[param] = decode(_SPEC, raw, param)
            else:
                raise unsupported(f"tools of type '{kind}'", f"{param}.type")
        count = sum(
            len(spec.tools) if isinstance(spec, Namespace) else 1 for spec in specs.values()
        )
        if count > self._max_tools:
            message = f"The request has {count} tools, and the limit is {self._max_tools}."
            raise InvalidRequest(message, param="tools", code="array_above_max_length")
        return Catalog(specs, lacks_web_search=lacks_web_search)


def _members(
    specs: dict[str, ToolSpec],
) -> Iterator[tuple[FunctionTool | CustomTool, Namespace | None, str]]:
    for param, spec in specs.items():
        if isinstance(spec, Namespace):
            for index, member in enumerate(spec.tools):
                yield member, spec, f"{param}.tools[{index}]"
        elif not isinstance(spec, ProgrammaticToolCalling):
            yield spec, None, param
