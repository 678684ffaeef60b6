"""Items, the one form that history takes: in requests, in responses and in the store."""

import base64
from typing import Any, ClassVar, Literal

from msgspec import Raw, Struct, field

DENIED = "The user denied this call, so it was not run."

Status = Literal["in_progress", "completed", "incomplete"]


class Tagged(Struct, tag_field="type", omit_defaults=True, gc=False):
    """An object that its `type` tells apart from its siblings."""

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class InputText(Tagged, tag="input_text"):
    text: str


class InputImage(Tagged, tag="input_image", omit_defaults=False):
    image_url: str | None = None
    detail: str | None = "auto"


class InputFile(Tagged, tag="input_file"):
    filename: str | None = None
    file_data: str | None = None  # Base64, bare or as a data URL.

    @property
    def text(self) -> str:
        """Raises `ValueError` for a file that is not text."""
        encoded = "".join((self.file_data or "").rpartition(",")[2].split())
        content = base64.b64decode(encoded, validate=True).decode("utf-8-sig")
        if "\0" in content or content.startswith("%PDF-"):
            raise ValueError("it is not a text file")
        return f"[File: {self.filename or 'unnamed'}]\n{content}\n[End of file]"


class OutputText(Tagged, tag="output_text", omit_defaults=False):
    text: str
    annotations: list[Any] | None = field(default_factory=list)
    logprobs: list[Any] | None = field(default_factory=list)


class Refusal(Tagged, tag="refusal"):
    refusal: str


class ReasoningText(Tagged, tag="reasoning_text"):
    text: str


class SummaryText(Tagged, tag="summary_text"):
    text: str


Part = InputText | InputImage | InputFile | OutputText | Refusal
Content = str | list[Part]


def text_of(content: Content) -> str:
    if isinstance(content, str):
        return content
    texts = [
        part.refusal if isinstance(part, Refusal) else part.text
        for part in content
        if not isinstance(part, InputImage)
    ]
    return "\n".join(texts)


def parts_of(content: Content) -> list[Part]:
    return [InputText(content)] if isinstance(content, str) else content


def images_of(content: Content) -> list[InputImage]:
    if isinstance(content, str):
        return []
    return [part for part in content if isinstance(part, InputImage)]


class DirectCaller(Tagged, tag="direct"):
    pass


class ProgramCaller(Tagged, tag="program"):
    caller_id: str


Caller = DirectCaller | ProgramCaller


class BaseItem(Tagged, kw_only=True):
    id_prefix: ClassVar[str]
    id: str | None = None


class Message(BaseItem, tag="message"):
    id_prefix = "msg"
    role: Literal["user", "assistant", "system", "developer"]
    content: Content
    status: Status | None = None
    phase: str | None = None


class Reasoning(BaseItem, tag="reasoning"):
    id_prefix = "rs"
    summary: list[SummaryText]
    content: list[ReasoningText] | None = None
    encrypted_content: str | None = None


class Compaction(BaseItem, tag="compaction"):
    id_prefix = "cmp"
    encrypted_content: str


class CompactionTrigger(BaseItem, tag="compaction_trigger"):
    id_prefix = "cmt"


class ConfigurationUpdate(BaseItem, tag="configuration_update"):
    id_prefix = "cnfu"
    reasoning: dict[str, str | None] = field(default_factory=dict)
    text: Any = None
    tools: Any = None


class ToolCall(BaseItem, kw_only=True):
    """A call that the client runs, and answers with a `ToolOutput`."""

    call_id: str
    caller: Caller | None = None
    status: Status | None = None


class ToolOutput(BaseItem, kw_only=True):
    call_id: str
    caller: Caller | None = None
    status: Status | Literal["failed"] | None = None


class FunctionCall(ToolCall, tag="function_call"):
    id_prefix = "fc"
    arguments: str
    name: str
    namespace: str | None = None


class FunctionCallOutput(ToolOutput, tag="function_call_output"):
    id_prefix = "fco"
    output: Content


class CustomToolCall(ToolCall, tag="custom_tool_call"):
    id_prefix = "ctc"
    input: str
    name: str
    namespace: str | None = None


class CustomToolCallOutput(ToolOutput, tag="custom_tool_call_output"):
    id_prefix = "ctco"
    output: Content


class ShellCall(ToolCall, tag="shell_call"):
    id_prefix = "sh"
    action: dict[str, Any]


class ShellCallOutput(ToolOutput, tag="shell_call_output"):
    id_prefix = "sho"
    output: list[dict[str, Any]]
    max_output_length: int | None = None


class LocalShellCall(ToolCall, tag="local_shell_call"):
    id_prefix = "lsh"
    action: dict[str, Any]


class LocalShellCallOutput(ToolOutput, tag="local_shell_call_output", kw_only=True):
    id_prefix = "lsho"
    output: str
    call_id: str = ""

    def __post_init__(self) -> None:
        self.call_id = self.call_id or self.id or ""  # The SDK's type names the call in `id`.


class ApplyPatchCall(ToolCall, tag="apply_patch_call"):
    id_prefix = "apc"
    operation: dict[str, Any]


class ApplyPatchCallOutput(ToolOutput, tag="apply_patch_call_output"):
    id_prefix = "apco"
    output: str | None = None


class Program(BaseItem, tag="program"):
    id_prefix = "cm"
    call_id: str
    code: str
    fingerprint: str


class ProgramOutput(BaseItem, tag="program_output"):
    id_prefix = "cmo"
    call_id: str
    result: str
    status: Literal["completed", "incomplete"]


class ToolSearchCall(BaseItem, tag="tool_search_call", omit_defaults=False):
    id_prefix = "tsc"
    arguments: Any
    call_id: str | None = None  # A hosted search has none: its output follows at once.
    execution: Literal["server", "client"] = "client"
    status: Status | None = "completed"


class ToolSearchOutput(BaseItem, tag="tool_search_output", omit_defaults=False):
    id_prefix = "tso"
    tools: Raw
    call_id: str | None = None
    execution: Literal["server", "client"] = "client"
    status: Status | None = "completed"


class AdditionalTools(BaseItem, tag="additional_tools", omit_defaults=False):
    id_prefix = "at"
    tools: Raw
    role: str = "developer"


class ListedTool(Struct, omit_defaults=True):
    name: str
    input_schema: dict[str, Any]
    description: str | None = None
    annotations: dict[str, Any] | None = None
    output_schema: dict[str, Any] | None = None

    @property
    def is_read_only(self) -> bool:
        return (self.annotations or {}).get("readOnlyHint") is True


class McpListTools(BaseItem, tag="mcp_list_tools"):
    id_prefix = "mcpl"
    server_label: str
    tools: list[ListedTool]
    error: str | None = None
    instructions: str | None = None  # Our addition, so None if a client has dropped it.


class McpRequest(BaseItem, kw_only=True):
    server_label: str
    name: str
    arguments: str
    caller: Caller | None = None


class McpApprovalRequest(McpRequest, tag="mcp_approval_request"):
    id_prefix = "mcpr"


class McpApprovalResponse(BaseItem, tag="mcp_approval_response"):
    id_prefix = "mcpa"
    approval_request_id: str
    approve: bool
    reason: str | None = None


class McpCall(McpRequest, tag="mcp_call", omit_defaults=False):
    id_prefix = "mcp"
    output: str | None = None
    error: dict[str, Any] | str | None = None
    status: Status | Literal["calling", "failed"] | None = None
    approval_request_id: str | None = None


class ItemReference(Tagged, tag="item_reference"):
    """Stands for a stored item, in a request only."""

    id: str


Item = (
    Message
    | Reasoning
    | Compaction
    | CompactionTrigger
    | ConfigurationUpdate
    | FunctionCall
    | FunctionCallOutput
    | CustomToolCall
    | CustomToolCallOutput
    | ShellCall
    | ShellCallOutput
    | LocalShellCall
    | LocalShellCallOutput
    | ApplyPatchCall
    | ApplyPatchCallOutput
    | Program
    | ProgramOutput
    | ToolSearchCall
    | ToolSearchOutput
    | AdditionalTools
    | McpListTools
    | McpApprovalRequest
    | McpApprovalResponse
    | McpCall
)


def denial_text(reason: str | None) -> str:
    return f"{DENIED} The reason: {reason}" if reason else DENIED
