"""The catalog: what a model and its programs can call at one point of a conversation."""

from collections.abc import Collection, Sequence, Set
from typing import TYPE_CHECKING

from callwright.concurrency.lazy import lazy
from callwright.concurrency.offload import expect
from callwright.errors import InvalidRequest
from callwright.protocol.model import RUN_PROGRAM, Function, ProgramTools
from callwright.tools import names, program_guide
from callwright.tools.built_in import RunProgram, Search
from callwright.tools.tool import Key, Tool
from callwright.tools.toolset import Toolset, two_tools_named

if TYPE_CHECKING:
    from callwright.tools.ranking import Index

_SECONDS_PER_TOOL = 5e-6


class Inventory:
    """Every tool that is declared, loaded or not. Loading one leaves this, and its index, as is."""

    def __init__(self, toolsets: Sequence[Toolset], *, offers_programs: bool) -> None:
        """With `offers_programs`, the model gets programs although no tool list asks for them."""
        expect(sum(len(one.tools) for one in toolsets) * _SECONDS_PER_TOOL)
        self.seconds = sum(one.seconds for one in toolsets)
        self.footprint = sum(one.footprint for one in toolsets)
        self.tools = {key: tool for one in toolsets for key, tool in one.tools.items()}
        self.eager = [tool for tool in self.tools.values() if not tool.is_deferred]
        self.deferred = [tool for tool in self.tools.values() if tool.is_deferred]
        self.asks_for_programs = are_asked_for = any(one.has_programs for one in toolsets)
        self.keeps_programs = (
            offers_programs and not are_asked_for and _suit_programs(self.tools.values())
        )
        self.has_programs = are_asked_for or self.keeps_programs
        self.lacks_web_search = any(one.lacks_web_search for one in toolsets)
        self.search: Search | None = None
        searches = [one.search for one in toolsets if one.search]
        for spec, param in searches[-1:]:
            if spec.execution == "client" or self.deferred:
                self.search = Search(spec, self.deferred, param)
        if self.deferred and not (searches or any(one.loads_by_reference for one in toolsets)):
            raise _needs(f"The tool '{self.deferred[0].name}' is deferred", "tool_search")
        for tool in () if are_asked_for else self.tools.values():
            if "direct" not in tool.callers:
                problem = f"Only programs may call the tool '{tool.name}'"
                raise _needs(problem, "programmatic_tool_calling")

    @lazy
    def index(self) -> "Index":
        from callwright.tools.ranking import Index

        return Index(self.deferred)

    @lazy
    def deferred_names(self) -> set[str]:
        return {name for one in self.deferred for name in (one.function.name, *self.paths_of(one))}

    def paths_of(self, tool: Tool) -> list[str]:
        """The name by which programs call a tool, if they may."""
        may = "programmatic" in tool.callers or (self.keeps_programs and _is_open(tool))
        return [names.qualified(*tool.key)] if may else []


class Catalog:
    def __init__(
        self, inventory: Inventory, loaded: Sequence[Tool] = (), allowed: Set[Key] | None = None
    ) -> None:
        """With `allowed`, programs can call no other tools than those."""
        expect(
            len(inventory.tools) * _SECONDS_PER_TOOL + inventory.seconds * inventory.has_programs
        )
        foreign = (one for one in loaded if inventory.tools.get(one.key) is not one)
        self.footprint = inventory.footprint + sum(2 * one.schema.footprint for one in foreign)
        self.inventory = inventory
        self._allowed = allowed
        self.by_name = {tool.key: tool for tool in (*inventory.eager, *loaded)}
        self.by_alias: dict[str, Tool] = {}
        self.for_programs: dict[str, Tool] = {}
        self.program_tools: ProgramTools | None = None
        for tool in self.by_name.values():
            self._add(tool)
        if inventory.search:
            self._add(inventory.search)
        if inventory.has_programs:
            declarations = program_guide.declare(self.for_programs.values())
            functions = [tool.function for tool in self.for_programs.values()]
            for_scripts = program_guide.declare_for_scripts(self.for_programs.values())
            sketches = list(map(program_guide.sketch_of, self.for_programs.values()))
            self.program_tools = ProgramTools(functions, for_scripts, sketches)
            self._add(RunProgram(program_guide.describe_run_program(declarations)))
        self.direct = {name: one for name, one in self.by_alias.items() if "direct" in one.callers}
        self.direct_functions: list[Function] = [tool.function for tool in self.direct.values()]

    @lazy
    def spellings(self) -> names.Spellings:
        expect(len(self.inventory.tools) * _SECONDS_PER_TOOL)
        known = (*self.by_alias.values(), *self.inventory.deferred)
        return names.Spellings((tool.function.name, tool.other_names) for tool in known)

    @lazy
    def paths(self) -> list[str]:
        """What programs can call, as they write it."""
        return list(dict.fromkeys(map(program_guide.path_of, self.for_programs.values())))

    def find(self, namespace: str | None, name: str) -> Tool | None:
        """The tool, loaded or not, that a call or a `tool_choice` names."""
        key: Key = namespace, name
        found = self.by_name.get(key) or self.inventory.tools.get(key)
        return self.find(None, name) if not found and namespace == name else found

    def alias_of(self, namespace: str | None, name: str) -> str:
        """Also for a tool that was called earlier and is no longer offered."""
        tool = self.find(namespace, name)
        if tool:
            return tool.function.name
        return names.alias(namespace, name, (RUN_PROGRAM,) if self.program_tools else ())

    def _add(self, tool: Tool) -> None:
        if self.by_alias.setdefault(tool.function.name, tool) is not tool:
            raise two_tools_named(tool, "tools")
        is_allowed = self._allowed is None or tool.key in self._allowed
        for path in self.inventory.paths_of(tool) if is_allowed else ():
            if self.for_programs.setdefault(path, tool) is not tool:
                raise two_tools_named(tool, "tools")


def _is_open(tool: Tool) -> bool:
    """Whether its owner has left unsaid who may call it. A search must be the model's own."""
    return tool.namespace != names.BUILT_IN and not getattr(tool.spec, "allowed_callers", None)


def _suit_programs(tools: Collection[Tool]) -> bool:
    return any(map(_is_open, tools)) and all(one.function.name != RUN_PROGRAM for one in tools)


def _needs(problem: str, tool_type: str) -> InvalidRequest:
    message = f'{problem}, so the tools must include {{"type": "{tool_type}"}}.'
    return InvalidRequest(message, param="tools")
