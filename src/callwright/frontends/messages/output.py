"""Turns the items of a response into content blocks, streamed or not."""

from typing import Any, Literal

from msgspec import Raw

from callwright.frontends import call_ids
from callwright.frontends.messages.ids import MCP, SERVER, under
from callwright.frontends.messages.tools import searches_by_pattern
from callwright.protocol.encoding import encode
from callwright.protocol.found_tools import found_names
from callwright.protocol.items import (
    FunctionCall,
    InputImage,
    Item,
    McpCall,
    Message,
    Part,
    Program,
    ProgramCaller,
    ProgramOutput,
    Reasoning,
    ToolSearchCall,
    ToolSearchOutput,
    parts_of,
    text_of,
)
from callwright.protocol.mcp_content import outcome_of
from callwright.protocol.response import Response

Json = dict[str, Any]
# A client that did not ask for thinking takes the first block for the answer. It gets thinking all
# the same before calls, since the model needs it back with their results.
ShownThinking = Literal["all", "signature", "before_calls"]

_DIRECT: Json = {"caller": {"type": "direct"}}


class Blocks:
    """For the items of one response, in their order."""

    def __init__(self, response: Response, shown_thinking: ShownThinking) -> None:
        self.shown_thinking = shown_thinking
        self._response = response
        self._held: list[Json] = []
        self._search_id = ""

    def of(self, item: Item) -> list[Json]:
        if isinstance(item, Message):
            return list(map(_shown, parts_of(item.content)))
        if isinstance(item, Reasoning):
            self._held.append(self._thinking(item))
            if self.shown_thinking == "before_calls":
                return []
        held, self._held = self._held, []
        return held + self._tool_blocks(item)

    def _thinking(self, item: Reasoning) -> Json:
        if not item.content:
            return {"type": "redacted_thinking", "data": item.encrypted_content}
        text = "" if self.shown_thinking == "signature" else item.content[0].text
        return {"type": "thinking", "thinking": text, "signature": item.encrypted_content}

    def _tool_blocks(self, item: Item) -> list[Json]:
        match item:
            case FunctionCall():
                call_id = call_ids.written(item.call_id)
                return [_use("tool_use", call_id, item.name, item.arguments) | _caller(item)]
            case Program():
                return [
                    _server_use(under(SERVER, item.call_id), "code_execution", {"code": item.code})
                ]
            case ProgramOutput():
                return [_result("code_execution", under(SERVER, item.call_id), _printed(item))]
            case ToolSearchCall():
                self._search_id, query = under(SERVER, item.id), item.arguments["query"]
                is_regex = searches_by_pattern(self._response.tools)
                kind, key = ("regex", "pattern") if is_regex else ("bm25", "query")
                name = f"tool_search_tool_{kind}"
                return [_server_use(self._search_id, name, {key: query})]
            case ToolSearchOutput():
                found = [{"type": "tool_reference", "tool_name": one} for one in found_names(item)]
                content = {"type": "tool_search_tool_search_result", "tool_references": found}
                return [_result("tool_search", self._search_id, content)]
            case McpCall():
                return _mcp_blocks(item)
        return []


def _use(kind: str, id: str, name: str, arguments: str) -> Json:
    return {"type": kind, "id": id, "name": name, "input": Raw(arguments.encode())}


def _server_use(id: str, name: str, given: Json) -> Json:
    return _use("server_tool_use", id, name, encode(given)) | _DIRECT


def _result(tool: str, use_id: str, content: object) -> Json:
    return {"type": f"{tool}_tool_result", "tool_use_id": use_id, "content": content}


def _caller(call: FunctionCall) -> Json:
    if not isinstance(call.caller, ProgramCaller):
        return _DIRECT
    program_id = under(SERVER, call.caller.caller_id)
    return {"caller": {"type": "code_execution_20260120", "tool_id": program_id}}


def _printed(output: ProgramOutput) -> Json:
    has_failed = output.status != "completed"
    return {
        "type": "code_execution_result",
        "stdout": "" if has_failed else output.result,
        "stderr": output.result if has_failed else "",
        "return_code": int(has_failed),
        "content": [],
    }


def _mcp_blocks(call: McpCall) -> list[Json]:
    use_id, (content, has_failed) = under(MCP, call.id), outcome_of(call)
    return [
        _use("mcp_tool_use", use_id, call.name, call.arguments)
        | {"server_name": call.server_label},
        _result("mcp", use_id, list(map(_shown, parts_of(content)))) | {"is_error": has_failed},
    ]


def text_block(text: str) -> Json:
    return {"type": "text", "text": text, "citations": None}


def _shown(part: Part) -> Json:
    if not isinstance(part, InputImage):
        return text_block(text_of([part]))
    media_type, _, data = (part.image_url or "").removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
