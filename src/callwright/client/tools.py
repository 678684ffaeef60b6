"""`@tool`: a function's types and docstring become its declaration and its validator."""

import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Annotated, Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, overload

import docstring_parser
from pydantic import Field

from callwright.client.values import as_json, record_of, schema_of, schema_of_type
from callwright.protocol.tools import CallerKind
from callwright.schema.results import needs_quotes

P = ParamSpec("P")
R = TypeVar("R")


class Options(TypedDict, total=False):
    name: str
    description: str
    confirm: bool
    allowed_callers: Sequence[CallerKind]
    defer_loading: bool


class Tool(Generic[P, R]):
    """Can still be called like its function. `definition` is what goes in a request's `tools`."""

    def __init__(self, function: Callable[P, R], /, **options: Unpack[Options]) -> None:
        base, bound = _unwrapped(function)
        # A wrapper around a tool must not shed its `confirm`.
        options = base._options | options if isinstance(base, Tool) else options
        self._options: Options = options.copy()
        update_wrapper(self, base, updated=())
        self.function = function
        inherits_async = isinstance(base, Tool) and base.is_async
        self.is_async: bool = inherits_async or inspect.iscoroutinefunction(function)
        self.name = options.pop("name", getattr(self, "__name__", ""))
        self.confirm = options.pop("confirm", False)
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"A tool has no option {min(unknown)!r}.")
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise ValueError(f"{self.name!r} cannot be a tool's name. Pass `name=`.")
        docstring = docstring_parser.parse(inspect.getdoc(base) or "")
        try:
            signature = inspect.signature(function, eval_str=True)
            free = [one for one in signature.parameters.values() if one.name not in bound]
            self.__signature__ = signature.replace(parameters=free)
            self._arguments = record_of(_fields(self.__signature__, docstring))
            self.definition: dict[str, Any] = {
                "type": "function",
                "name": self.name,
                "description": _description(docstring),
                "parameters": schema_of(self._arguments),
                **self._output_schema(),
                **options,
            }
        except (TypeError, NameError) as fault:
            raise TypeError(f"Cannot make a tool of {self.name}: {fault}.") from None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def parse(self, arguments: str) -> dict[str, Any]:
        """A call's arguments as the function takes them. Raises pydantic's `ValidationError`."""
        parsed = self._arguments.model_validate_json(arguments or "{}")
        return {name: getattr(parsed, _field(name)) for name in self.__signature__.parameters}

    def format(self, result: object, *, for_program: bool = False) -> str:
        """A result as the `output` of its call."""
        is_text = isinstance(result, str) and "output_schema" not in self.definition
        if is_text and not (for_program and needs_quotes(str(result))):
            return str(result)
        return as_json(result)

    def _output_schema(self) -> dict[str, Any]:
        returned = self.__signature__.return_annotation
        if returned in (inspect.Signature.empty, None, str):
            return {}
        schema = schema_of_type(returned, "serialization")
        return {"output_schema": schema} if schema else {}


@overload
def tool(function: Callable[P, R], /, **options: Unpack[Options]) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
    """Makes a tool of a function, as `@tool`, `@tool(confirm=True)` or `tool(shop.refund)`."""
    return Tool(function, **options) if function else partial(Tool, **options)


def _unwrapped(function: Callable[..., Any]) -> tuple[Callable[..., Any], set[str]]:
    """The tool or function within, and the arguments that a `partial` has fixed on the way there.

    Those are hidden, or a model could replace one such as the id of the user.
    """
    bound: set[str] = set()
    while True:
        function = inspect.unwrap(function, stop=lambda one: isinstance(one, Tool))
        if not isinstance(function, partial):
            return function, bound
        bound |= function.keywords.keys()
        function = function.func


def _fields(signature: inspect.Signature, docstring: docstring_parser.Docstring) -> dict[str, Any]:
    described = {one.arg_name: one.description for one in docstring.params if one.description}
    fields = {}
    for name, parameter in signature.parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"`{name}` must be one argument that is passed by name")
        if name == "self":
            raise TypeError("a method needs its object, as in `tool(shop.refund)`")
        kind = Any if parameter.annotation is parameter.empty else parameter.annotation
        said = [Field(description=described[name])] if name in described else []
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[_field(name)] = (Annotated[kind, Field(alias=name), *said], default)
    return fields


def _field(name: str) -> str:
    """So that a parameter may have a name that pydantic reserves, such as `json` or `_id`."""
    return f"argument_{name}"


def _description(docstring: docstring_parser.Docstring) -> str:
    returns = docstring.returns.description if docstring.returns else None
    paragraphs = [(docstring.description or "").strip(), returns and f"Returns: {returns}"]
    return "\n".join(filter(None, paragraphs))
