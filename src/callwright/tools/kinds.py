"""The kinds of tool. Each is a function to the model, and an item of its own type to the client."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import msgspec

from callwright.protocol.items import Caller, CustomToolCall, FunctionCall, Item
from callwright.protocol.tools import CallerKind, CustomTool, FunctionTool, Grammar, JsonSchema
from callwright.schema.declarations import Declarations
from callwright.schema.grammar import CompiledGrammar
from callwright.schema.repair import encode
from callwright.schema.validate import ANY_OBJECT, Invalid, Schema, compile_schema
from callwright.upstreams.interface import RUN_PROGRAM, Function


def one_string(name: str) -> JsonSchema:
    return {
        "type": "object",
        "properties": {name: {"type": "string"}},
        "required": [name],
        "additionalProperties": False,
    }


class Tool(ABC):
    type: str
    function: Function
    schema: Schema  # Of the function's arguments.
    output_schema: JsonSchema | None = None

    def __init__(
        self, name: str, namespace: str | None, callers: Sequence[CallerKind] | None
    ) -> None:
        self.name = name
        self.namespace = namespace
        self.callers = callers or ["direct"]

    def from_model(self, arguments: str) -> str:
        """The payload of a valid call, from a model's arguments. Raises `Invalid`."""
        return self.schema.conform("{}" if arguments.strip() in ("", "null") else arguments)

    def from_program(self, argument: str) -> str:
        """The same from the JSON of what a program passed. Code gets errors, not repairs."""
        self.schema.check(argument)
        return argument

    def parameter(self, types: Declarations) -> str:
        return f"args: {types.type_of(self.function.parameters)}"


class ClientTool(Tool):
    """A tool that the application runs."""

    @abstractmethod
    def call(self, call_id: str, payload: str, caller: Caller | None) -> Item: ...


class ClientFunction(ClientTool):
    type = "function"

    def __init__(self, spec: FunctionTool, namespace: str | None, alias: str, param: str) -> None:
        super().__init__(spec.name, namespace, spec.allowed_callers)
        parameters = spec.parameters or {"type": "object", "properties": {}}
        owner = f"function '{spec.name}'"
        self.function = Function(alias, spec.description or "", parameters, spec.strict is True)
        self.schema = compile_schema(parameters, owner, f"{param}.parameters")
        self._is_lax = spec.strict is False
        self.output_schema = spec.output_schema
        if spec.output_schema:
            compile_schema(spec.output_schema, owner, f"{param}.output_schema")

    def from_model(self, arguments: str) -> str:
        if self._is_lax:
            return ANY_OBJECT.conform("{}" if arguments.strip() in ("", "null") else arguments)
        return _an_object(super().from_model(arguments))

    def from_program(self, argument: str) -> str:
        return _an_object(argument if self._is_lax else super().from_program(argument))

    def call(self, call_id: str, payload: str, caller: Caller | None) -> Item:
        return FunctionCall(
            call_id=call_id,
            name=self.name,
            namespace=self.namespace,
            arguments=payload,
            caller=caller,
            status="completed",
        )


class ClientCustomTool(ClientTool):
    type = "custom"

    def __init__(self, spec: CustomTool, namespace: str | None, alias: str, param: str) -> None:
        super().__init__(spec.name, namespace, spec.allowed_callers)
        description = spec.description or ""
        self._grammar = None
        if isinstance(spec.format, Grammar):
            self._grammar = CompiledGrammar(
                spec.format, f"tool '{spec.name}'", f"{param}.format.definition"
            )
            description += f"\nThe input must match this {spec.format.syntax} grammar:\n"
            description += spec.format.definition
        self.function = Function(alias, description.strip(), one_string("input"))
        self.schema = compile_schema(self.function.parameters, spec.name, param)

    def from_model(self, arguments: str) -> str:
        return self._checked(msgspec.json.decode(super().from_model(arguments))["input"])

    def from_program(self, argument: str) -> str:
        text = msgspec.json.decode(argument)
        if not isinstance(text, str):
            raise Invalid("this tool takes one string")
        return self._checked(text)

    def parameter(self, types: Declarations) -> str:
        return "input: string"

    def call(self, call_id: str, payload: str, caller: Caller | None) -> Item:
        return CustomToolCall(
            call_id=call_id,
            name=self.name,
            namespace=self.namespace,
            input=payload,
            caller=caller,
            status="completed",
        )

    def _checked(self, text: str) -> str:
        if self._grammar:
            self._grammar.check(text)
        return text


class RunProgram(Tool):
    type = "programmatic_tool_calling"

    def __init__(self, description: str) -> None:
        super().__init__(RUN_PROGRAM, None, None)
        self.function = Function(RUN_PROGRAM, description, one_string("code"))
        self.schema = compile_schema(self.function.parameters, RUN_PROGRAM, "tools")

    def from_model(self, arguments: str) -> str:
        return str(msgspec.json.decode(super().from_model(arguments))["code"])


def arguments_of(call: FunctionCall | CustomToolCall) -> str:
    """A call's arguments as the model would have written them."""
    return call.arguments if isinstance(call, FunctionCall) else encode({"input": call.input})


def _an_object(arguments: str) -> str:
    """Clients unpack arguments, so they are an object even where a schema allows more."""
    if not arguments.lstrip().startswith("{"):
        raise Invalid("the arguments must be an object")
    return arguments
