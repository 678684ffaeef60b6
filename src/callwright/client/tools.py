"""`@tool`: a function's types and docstring become its declaration and its validator."""

import inspect
import re
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial, update_wrapper
from types import MethodType
from typing import Annotated, Any, Generic, ParamSpec, Self, TypedDict, TypeVar, Unpack, overload

import docstring_parser
from pydantic import Field

from callwright.client.values import as_json, record_of, schema_of, schema_of_type, whole_characters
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
        base, _ = _unwrapped(function)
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
        self._wire_options = options
        self._definition: dict[str, Any] | None = None
        self._bound: Tool[..., R] | None = None
        if not _is_method(function):  # A method's types may name its class, which is not made yet.
            self._declare()

    @property
    def definition(self) -> dict[str, Any]:
        if self._definition is None:
            raise TypeError(f"The method {self.name} needs its object, as in `shop.{self.name}`.")
        return self._definition

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> "Tool[..., R]": ...
    def __get__(self, instance: object, owner: type | None = None) -> "Tool[..., R]":
        """A method's tool for one object. It is declared once, for all objects."""
        is_for_class = isinstance(self.function, classmethod)
        if self._definition is not None or (instance is None and not is_for_class):
            return self
        function = getattr(self.function, "__func__", self.function)
        if self._bound is None:
            self._bound = Tool(MethodType(function, object()), **self._options)
        bound = copy(self._bound)
        bound.function = MethodType(
            function, (owner or type(instance)) if is_for_class else instance
        )
        return bound

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def parse(self, arguments: str) -> dict[str, Any]:
        """A call's arguments as the function takes them. Raises pydantic's `ValidationError`."""
        parsed = self._arguments.model_validate_json(arguments or "{}")
        return {name: getattr(parsed, _field(name)) for name in self.__signature__.parameters}

    def format(self, result: object, *, for_program: bool = False) -> str:
        """A result as the `output` of its call."""
        if isinstance(result, str):
            result = whole_characters(result)
        is_text = isinstance(result, str) and "output_schema" not in self.definition
        if is_text and not (for_program and needs_quotes(str(result))):
            return str(result)
        return as_json(result)

    def _declare(self) -> None:
        base, bound = _unwrapped(self.function)
        docstring = docstring_parser.parse(inspect.getdoc(base) or "")
        try:
            signature = inspect.signature(self.function, eval_str=True)
            free = [one for one in signature.parameters.values() if one.name not in bound]
            self.__signature__ = signature.replace(parameters=free)
            self._arguments = record_of(_fields(self.__signature__, docstring))
            self._definition = {
                "type": "function",
                "name": self.name,
                "description": _description(docstring),
                "parameters": schema_of(self._arguments),
                **self._output_schema(),
                **self._wire_options,
            }
        except (TypeError, NameError) as fault:
            raise TypeError(f"Cannot make a tool of {self.name}: {fault}.") from None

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
        function = inspect.unwrap(function, stop=lambda one: isinstance(one, Tool | MethodType))
        if isinstance(function, MethodType) and hasattr(function, "__wrapped__"):
            function = function.__func__
        elif isinstance(function, partial):
            bound |= function.keywords.keys()
            function = function.func
        else:
            return function, bound


def _is_method(function: Callable[..., Any]) -> bool:
    """Whether it still lacks its object or its class. A plain function may have a `cls`."""
    if isinstance(function, classmethod):
        return True
    first = next(iter(inspect.signature(function).parameters), None)
    scope = getattr(function, "__qualname__", "").rpartition(".")[0]
    return first == "self" or (first == "cls" and bool(scope) and not scope.endswith("<locals>"))


def _fields(signature: inspect.Signature, docstring: docstring_parser.Docstring) -> dict[str, Any]:
    described = {one.arg_name: one.description for one in docstring.params if one.description}
    fields = {}
    for name, parameter in signature.parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"`{name}` must be one argument that is passed by name")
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
