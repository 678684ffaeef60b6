"""What every tool is: a function to the model, and an item of its own type to the client."""

from collections.abc import Sequence
from dataclasses import dataclass

from callwright.protocol.tools import CallerKind, JsonSchema, ToolSpec
from callwright.schema.declarations import Declarations
from callwright.schema.validate import Invalid, Schema
from callwright.upstreams.interface import Function

Key = tuple[str | None, str]  # A namespace and a name.


def one_string(name: str) -> JsonSchema:
    return {
        "type": "object",
        "properties": {name: {"type": "string"}},
        "required": [name],
        "additionalProperties": False,
    }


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

    @property
    def key(self) -> Key:
        return self.namespace, self.name

    @property
    def type(self) -> str:
        return self.spec.type

    @property
    def checked_by(self) -> Schema:
        return self.schema

    def from_model(self, arguments: str) -> str:
        """The payload of a valid call, from a model's arguments. Raises `Invalid`."""
        given = "{}" if arguments.strip() in ("", "null") else arguments
        return _an_object(self.checked_by.conform(given))

    def from_program(self, argument: str) -> str:
        """The same from the JSON of what a program passed. Code gets errors, not repairs."""
        self.checked_by.check(argument)
        return _an_object(argument)

    def as_passed(self, arguments: str) -> str:
        """What a program passed, from the arguments of the call that came of it."""
        return arguments

    def parameter(self, types: Declarations) -> str:
        return f"args: {types.type_of(self.function.parameters)}"


def _an_object(arguments: str) -> str:
    """Clients unpack arguments, so they are an object even where a schema allows more."""
    if not arguments.lstrip().startswith("{"):
        raise Invalid("the arguments must be an object")
    return arguments
