"""From the SDK's result of a call to its item's `output` or `error`. A large one is isolated."""

from typing import Any, NamedTuple

from mcp_types import CallToolResult, TextContent
from pydantic_core import from_json

from callwright.concurrency.offload import UNKNOWN, expect, isolated, offload
from callwright.errors import ApiError
from callwright.mcp import framing
from callwright.mcp.credentials import Credentials
from callwright.mcp.leniency import mend_result
from callwright.mcp.results import Json, McpFault, execution_error, output_from


class Outcome(NamedTuple):
    output: str | None
    error: Json | None


class Reader(NamedTuple):
    credentials: Credentials
    for_program: bool
    is_modern: bool

    async def read(self, result: CallToolResult) -> Outcome:
        first = result.content[0] if result.content else None
        try:
            if isinstance(first, TextContent) and (message := framing.claim(first.text)):
                return await offload(isolated, self._of_message, message)
        except ApiError as error:
            raise McpFault.lost(f"its answer is too costly to read ({error.args[0]})") from None
        except (ValueError, LookupError, RecursionError) as fault:
            raise McpFault.lost(f"its answer cannot be read ({type(fault).__name__})") from None
        return self._of(result)

    def _of_message(self, message: str) -> Outcome:
        expect(UNKNOWN)
        result = from_json(message)["result"]
        if not self.is_modern:
            mend_result(result)
        try:
            return self._of(CallToolResult.model_validate(result, by_name=False))
        except ValueError:
            raise ValueError from None  # Its own would carry the whole result back.

    def _of(self, result: CallToolResult) -> Outcome:
        fields = plain(result, exclude={"structured_content"})  # That is plain already, and large.
        fields = self.credentials.hidden_in(
            fields | {"structuredContent": result.structured_content}
        )
        if result.is_error:
            return Outcome(None, execution_error(fields))
        return Outcome(output_from(fields, for_program=self.for_program), None)


def plain(model: Any, exclude: set[str] | None = None) -> Json:
    return dict(model.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=exclude))
