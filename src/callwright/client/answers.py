"""A typed final answer: the format to ask for, and the reading of the model's text."""

from typing import Any

from callwright.client.values import record_of, schema_of, schema_of_type


class TypedAnswer:
    def __init__(self, kind: object) -> None:
        self._record = record_of({"value": kind})
        schema = schema_of_type(kind, "validation")
        self._is_object = schema.get("type") == "object"  # Other roots are not portable.
        schema = schema if self._is_object else schema_of(self._record)
        self.format = {"type": "json_schema", "name": "answer", "schema": schema}

    def parse(self, text: str) -> Any:
        """Raises pydantic's `ValidationError`."""
        wrapped = f'{{"value": {text}}}' if self._is_object else text
        return dict(self._record.model_validate_json(wrapped))["value"]
