"""The tools that an application defines and runs: functions, and custom tools that take text."""

from typing import Any

import msgspec

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.encoding import encode
from callwright.protocol.items import Caller, CustomToolCall, FunctionCall, Item
from callwright.protocol.model import Function
from callwright.protocol.tools import CustomTool, FunctionTool, Grammar
from callwright.schema import grammar
from callwright.schema.declarations import Declarations
from callwright.schema.validate import Invalid, Schema, compile_leniently, compile_schema
from callwright.tools.tool import Group, Tool, of_an_object, one_string


class _Defined(Tool):
    def __init__(
        self,
        spec: FunctionTool | CustomTool,
        group: Group | None,
        function: Function,
        schema: Schema,
    ) -> None:
        if group and group.description:
            function.description = f"({group.description}) {function.description}"
        super().__init__(spec, spec.name, function, schema, group.name if group else None, group)
        self.callers = spec.allowed_callers or self.callers
        self.is_deferred = spec.defer_loading is True

    def _call_fields(self, call_id: str, caller: Caller | None) -> dict[str, Any]:
        # OpenAI calls a lone deferred tool in a namespace of its own name, and clients expect it.
        namespace = self.namespace or (self.name if self.is_deferred else None)
        place = {"call_id": call_id, "caller": caller, "status": "completed"}
        return place | {"name": self.name, "namespace": namespace}


class ClientFunction(_Defined):
    def __init__(self, spec: FunctionTool, group: Group | None, alias: str, param: str) -> None:
        parameters = of_an_object(spec.parameters or {"type": "object", "properties": {}})
        is_lax = spec.strict is False
        owner = f"function '{spec.name}'"
        schema = compile_schema(parameters, owner, f"{param}.parameters", lax=is_lax)
        function = Function(alias, spec.description or "", schema.source, spec.strict is True)
        super().__init__(spec, group, function, schema)
        self.is_lax = is_lax
        self.output_schema = spec.output_schema and compile_leniently(spec.output_schema).source

    def call(self, call_id: str, payload: str, caller: Caller | None) -> Item:
        return FunctionCall(payload, **self._call_fields(call_id, caller))


class ClientCustomTool(_Defined):
    def __init__(self, spec: CustomTool, group: Group | None, alias: str, param: str) -> None:
        description = spec.description or ""
        self._grammar = None
        if isinstance(spec.format, Grammar):
            self._grammar = spec.format
            grammar.require_valid(spec.format, f"tool '{spec.name}'", f"{param}.format.definition")
            description += f"\nThe input must match this {spec.format.syntax} grammar:\n"
            description += spec.format.definition
        function = Function(alias, description.strip(), one_string("input"))
        super().__init__(spec, group, function, compile_schema(function.parameters, alias, param))

    def payload(self, arguments: str) -> str:
        return self._checked(msgspec.json.decode(arguments)["input"])

    def from_program(self, argument: str) -> str:
        text = msgspec.json.decode(argument)
        if not isinstance(text, str):
            raise Invalid("this tool takes one string")
        return self._checked(text)

    def as_passed(self, arguments: str) -> str:
        try:
            return encode(msgspec.json.decode(arguments)["input"])
        except (*DECODE_FAULTS, KeyError, TypeError):  # The client has sent back another call.
            return arguments

    def parameter_type(self, types: Declarations) -> str:
        return "string"

    def call(self, call_id: str, payload: str, caller: Caller | None) -> Item:
        return CustomToolCall(payload, **self._call_fields(call_id, caller))

    def _checked(self, text: str) -> str:
        if self._grammar:
            grammar.check(self._grammar, text)
        return text
