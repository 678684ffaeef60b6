"""Between Python and JSON: schemas from types, and text from results."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import pydantic_core
from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from typing_extensions import is_typeddict

from callwright.protocol.tools import JsonSchema


class _Lean(GenerateJsonSchema):
    """Without the titles that only repeat a name, since the model reads every token."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchema:
        if self.mode == "serialization":
            return {}  # A result may hold an array of numpy's, for one.
        raise TypeError(f"JSON has no value for {error_info}")


def record_of(fields: Mapping[str, Any]) -> type[BaseModel]:
    """A closed object with these fields: each a type, or a type and its default."""
    settings = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    with _plain_typed_dicts():
        return create_model("Record", __config__=settings, **fields)


def schema_of(record: type[BaseModel], mode: JsonSchemaMode = "validation") -> JsonSchema:
    schema = record.model_json_schema(schema_generator=_Lean, mode=mode)
    for one in (schema, *schema.get("$defs", {}).values()):
        one.pop("title", None)
    return schema


def schema_of_type(kind: object, mode: JsonSchemaMode) -> JsonSchema:
    """With the type itself at the root, where a `$ref` would be refused by some servers."""
    wrapped = schema_of(record_of({"value": kind}), mode)
    root: JsonSchema = wrapped["properties"]["value"]
    definitions = wrapped.get("$defs", {})
    if reference := root.pop("$ref", None):
        name = reference.rpartition("/")[2]
        is_recursive = repr(reference) in repr(definitions)
        root = (definitions[name] if is_recursive else definitions.pop(name)) | root
    return root | {"$defs": definitions} if definitions else root


def as_json(value: object) -> str:
    return pydantic_core.to_json(
        value, fallback=_as_plain, inf_nan_mode="null", bytes_mode="base64"
    ).decode()


def explain(fault: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, error['loc']))}: {error['msg']}".removeprefix(": ")
        for error in fault.errors()[:10]
    )


def whole_characters(text: str) -> str:
    """Half a surrogate pair, as in an undecodable file name, would fail every later request."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _as_plain(value: Any) -> object:
    if hasattr(value, "tolist"):  # numpy's arrays and scalars, and those of libraries like it.
        is_date = getattr(getattr(value, "dtype", None), "kind", None) == "M"
        return (value.astype(str) if is_date else value).tolist()  # Or nanoseconds become integers.
    if hasattr(value, "keys"):  # Any mapping, and the rows of sqlite3 and asyncpg.
        return {key: value[key] for key in value.keys()}  # noqa: SIM118
    if hasattr(value, "_asdict"):  # The rows of SQLAlchemy.
        return value._asdict()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"JSON has no value for a {type(value).__name__}")


@contextmanager
def _plain_typed_dicts() -> Iterator[None]:
    """On Python 3.11, pydantic refuses `typing.TypedDict`, which does not remember its bases.

    It wants them only for inherited validators and settings, so this tells it that there are none.
    """
    with ExitStack() as stack:
        if sys.version_info < (3, 12):
            for name, value in {
                "_generate_schema._SUPPORTS_TYPEDDICT": True,
                "_decorators.get_bases": _known_bases,
            }.items():
                stack.enter_context(patch(f"pydantic._internal.{name}", value, create=True))
        yield


def _known_bases(kind: type) -> tuple[type, ...]:
    return getattr(kind, "__orig_bases__" if is_typeddict(kind) else "__bases__", ())
