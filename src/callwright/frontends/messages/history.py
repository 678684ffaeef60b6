"""Turns the messages of a request into items."""

import re

import msgspec
from msgspec import Raw

from callwright.frontends import call_ids
from callwright.frontends.messages import blocks
from callwright.frontends.messages.content import parts_of
from callwright.frontends.messages.ids import under
from callwright.frontends.messages.tools import decode_tool
from callwright.protocol.found_tools import loading
from callwright.protocol.items import (
    AdditionalTools,
    ConfigurationUpdate,
    FunctionCall,
    FunctionCallOutput,
    InputText,
    Item,
    McpCall,
    Message,
    Part,
    Program,
    ProgramOutput,
    Reasoning,
    ReasoningText,
    ToolSearchCall,
)
from callwright.protocol.mcp_content import Block, ImageBlock, TextBlock, output_of

# Claude Code opens its system prompt with a line that varies, and would defeat the prompt cache.
_ATTRIBUTION = re.compile(r"\Ax-anthropic-billing-header:.*\n*")
# It adds notes of its own to results, and wraps in the same way what its user has typed meanwhile.
_REMINDER = re.compile(r"\s*<system-reminder>.*</system-reminder>\s*", re.DOTALL)
_RELAYED = re.compile(r"<system-reminder>\s*The user sent ")


def instructions_of(system: str | list[blocks.Text] | None) -> str | None:
    texts = [system] if isinstance(system, str) else [one.text for one in system or ()]
    return "\n\n".join(filter(None, (_ATTRIBUTION.sub("", text) for text in texts))) or None


def history_of(turns: list[blocks.Turn]) -> list[Item]:
    reader = _Reader()
    last_user = max((at for at, one in enumerate(turns) if one.role == "user"), default=-1)
    for index, turn in enumerate(turns):
        if turn.output_config and turn.output_config.effort:
            reader.items.append(ConfigurationUpdate({"effort": turn.output_config.effort}))
        if not (turn.clear_at == "next_user_message" and index < last_user):
            reader.read(turn, f"messages[{index}]", is_question=index == last_user)
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self._programs: dict[str, int] = {}  # The places of those that have no result yet.
        self._searches: dict[str, ToolSearchCall] = {}
        self._mcp_calls: dict[str, McpCall] = {}
        self._loaded: list[str] = []

    def read(self, turn: blocks.Turn, place: str, *, is_question: bool) -> None:
        """A reply keeps the order of its blocks. Any other message follows its results."""
        said: list[Part] = []
        for index, block in enumerate(turn.blocks):
            at = f"{place}.content[{index}]"
            if not isinstance(block, blocks.Shown):
                self._add(block, at)
            elif turn.role != "assistant":
                said += parts_of(block, at, turn.role, refuses=is_question)
            elif not isinstance(block, blocks.Text) or block.text:
                self.items.append(Message(turn.role, parts_of(block, at, turn.role, refuses=False)))
        if self._loaded:
            self.items.append(loading(self._loaded))
            self._loaded = []
        if said and (turn.role == "user" or turn.content):
            self.items.append(Message("system" if _only_reminds(turn) else turn.role, said))

    def finish(self) -> list[Item]:
        """A paused program comes back without its fingerprint, so its calls' ids must find it."""
        for place in sorted(self._programs.values(), reverse=True):
            del self.items[place]
        return self.items

    def _add(self, block: blocks.Block, at: str) -> None:
        add = self.items.append
        match block:
            case blocks.McpToolUse() | blocks.McpToolResult():
                self._add_mcp(block)
            case blocks.ToolUse():
                add(FunctionCall(block.arguments, block.name, call_id=call_ids.read(block.id)))
            case blocks.ToolResult():
                add(self._result(block, at))
            case blocks.Thinking():
                add(Reasoning([], [ReasoningText(block.thinking)], block.signature))
            case blocks.RedactedThinking():
                add(Reasoning([], encrypted_content=block.data))
            case blocks.ServerToolUse(name="code_execution"):
                self._programs[block.id] = len(self.items)
                add(Program(under("call", block.id), block.input.code, fingerprint=""))
            case blocks.CodeExecutionResult(use_id, outcome):
                self._programs.pop(use_id, None)
                result, has_failed = outcome.stdout + outcome.stderr, outcome.return_code
                add(
                    ProgramOutput(
                        under("call", use_id), result, "incomplete" if has_failed else "completed"
                    )
                )
            case blocks.ServerToolUse():
                query = {"query": block.input.query or block.input.pattern}
                item_id = under(ToolSearchCall.id_prefix, block.id)
                self._searches[block.id] = ToolSearchCall(query, execution="server", id=item_id)
            case blocks.ToolSearchResult():
                if search := self._searches.pop(block.tool_use_id, None):
                    add(search)
                add(loading(one.tool_name for one in block.content.tool_references))
            case blocks.ToolAddition(tool) if tool.name:
                self._loaded.append(tool.name)
            case blocks.ToolAddition(tool):
                spec = decode_tool(tool.definition, f"{at}.tool.definition")
                add(AdditionalTools(Raw(msgspec.json.encode([spec]))))

    def _result(self, block: blocks.ToolResult, at: str) -> FunctionCallOutput:
        parts: list[Part] = []
        for one in block.content if isinstance(block.content, list) else ():
            if isinstance(one, blocks.ToolReference):
                self._loaded.append(one.tool_name)
                parts.append(InputText(f"The tool {one.tool_name} is now loaded."))
            else:
                parts += parts_of(one, at, "tool", refuses=False)
        return FunctionCallOutput(
            block.content if isinstance(block.content, str) else parts or "",
            call_id=call_ids.read(block.tool_use_id),
            status="failed" if block.is_error else block.status,
        )

    def _add_mcp(self, block: blocks.McpToolUse | blocks.McpToolResult) -> None:
        if isinstance(block, blocks.McpToolUse):
            self._mcp_calls[block.id] = made = McpCall(
                server_label=block.server_name,
                name=block.name,
                arguments=block.arguments,
                id=under(McpCall.id_prefix, block.id),
            )
            self.items.append(made)
        elif call := self._mcp_calls.get(block.tool_use_id):
            given = (
                [blocks.Text(block.content)] if isinstance(block.content, str) else block.content
            )
            content = list(map(_mcp_block, given))
            if block.is_error:
                call.error = {"content": msgspec.to_builtins(content)}
            else:
                call.output = output_of(content)


def _only_reminds(turn: blocks.Turn) -> bool:
    """Then the user has not spoken, which would cut a kept program short."""
    others = [one for one in turn.blocks if not isinstance(one, blocks.ToolResult)]
    return len(others) < len(turn.blocks) and all(map(_is_reminder, others))


def _is_reminder(block: blocks.Block) -> bool:
    text = block.text if isinstance(block, blocks.Text) else ""
    return bool(_REMINDER.fullmatch(text)) and not _RELAYED.search(text)


def _mcp_block(block: blocks.Text | blocks.Image) -> Block:
    if isinstance(block, blocks.Text):
        return TextBlock(block.text)
    return ImageBlock(block.source.data, block.source.media_type)
