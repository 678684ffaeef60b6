"""What every tool is: a function to the model, and an item of its own type to the client."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from callwright.protocol.items import Caller, Item
from callwright.protocol.model import Function
from callwright.protocol.tools import CallerKind, JsonSchema, ToolSpec
from callwright.schema.declarations import Declarations
from callwright.schema.validate import Invalid, Reading, Schema

Runner = Literal["client", "mcp", "search", "sandbox"]
Key = tuple[str | None, str]  # A namespace and a name.


def one_string(name: str) -> JsonSchema:
    return {
        "type": "object",
        "properties": {name: {"type": "string"}},
        "required": [name],
        "additionalProperties": False,
    }


def of_an_object(parameters: JsonSchema) -> JsonSchema:
    """Arguments are an object, whatever type their schema names."""
    return parameters | {"type": "object"} if "type" in parameters else parameters


@dataclass(frozen=True, slots=True)
class Group:
    """A namespace or an MCP server."""

    name: str
    description: str


@dataclass(eq=False)
class Tool:
    spec: ToolSpec
    name: str
    function: Function
    schema: Schema  # Of the function's arguments.
    namespace: str | None = None
    group: Group | None = None
    callers: Sequence[CallerKind] = ("direct",)
    output_schema: JsonSchema | None = None
    is_deferred: bool = False
    runner: Runner = "client"
    server_label: str | None = None  # Of the MCP server that has it.
    is_read_only: bool = False
    is_lax: bool = False  # Whether its owner would sooner have an invalid call than none.

    def __post_init__(self) -> None:
        self.own_name = self.name  # As its owner knows it: an MCP server's has no prefix.

    @property
    def is_hosted(self) -> bool:
        """Whether a call of it counts towards `max_tool_calls`."""
        return self.runner in ("mcp", "search")

    @property
    def key(self) -> Key:
        return self.namespace, self.name

    @property
    def other_names(self) -> tuple[str, ...]:
        """What a model may write for it in place of its function's name."""
        owner = self.server_label or self.namespace or ""
        return self.name, self.own_name, f"{owner}.{self.own_name}"

    @property
    def type(self) -> str:
        return self.spec.type

    def read(self, arguments: str, *, untyped: bool = False) -> Reading:
        """A model's arguments, repaired. Raises `Invalid` unless they are a JSON object."""
        given = "{}" if arguments.strip() in ("", "null") else arguments
        reading = self.schema.read(given, untyped=untyped, tool=(self.function.name, self.own_name))
        _an_object(reading.text)
        return reading

    def payload(self, arguments: str) -> str:
        """What the call carries, from valid arguments. Raises `Invalid`."""
        return arguments

    def from_program(self, argument: str) -> str:
        """The payload, from the JSON of what a program passed. Code gets errors, not repairs."""
        self.schema.check(argument)
        return _an_object(argument)

    def call(self, call_id: str, payload: str, caller: Caller | None) -> Item:
        """The item that asks the client to run a call. Only a tool that the client runs has one."""
        raise NotImplementedError

    def as_passed(self, arguments: str) -> str:
        """What a program passed, from the arguments of the call that came of it."""
        return arguments

    def parameter_type(self, types: Declarations) -> str:
        return types.type_of(self.function.parameters)


def _an_object(arguments: str) -> str:
    """Clients unpack arguments, so they are an object even where a schema allows more."""
    if not arguments.lstrip().startswith("{"):
        raise Invalid("the arguments must be an object")
    return arguments
