"""Items, the one form that history takes: in requests, in responses and in the store."""

from typing import Any, ClassVar, Literal

from msgspec import Struct, field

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


Part = InputText | InputImage | OutputText | Refusal
Content = str | list[Part]


def text_of(content: Content) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(
        part.refusal if isinstance(part, Refusal) else part.text
        for part in content
        if not isinstance(part, InputImage)
    )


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


class ToolCall(BaseItem, kw_only=True):
    """A call that the client runs, and answers with a `ToolOutput`."""

    call_id: str
    name: str
    namespace: str | None = None
    caller: Caller | None = None
    status: Status | None = None


class FunctionCall(ToolCall, tag="function_call"):
    id_prefix = "fc"
    arguments: str


class CustomToolCall(ToolCall, tag="custom_tool_call"):
    id_prefix = "ctc"
    input: str


class ToolOutput(BaseItem, kw_only=True):
    call_id: str
    output: Content
    caller: Caller | None = None
    status: Status | None = None


class FunctionCallOutput(ToolOutput, tag="function_call_output"):
    id_prefix = "fco"


class CustomToolCallOutput(ToolOutput, tag="custom_tool_call_output"):
    id_prefix = "ctco"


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


Item = (
    Message
    | Reasoning
    | FunctionCall
    | FunctionCallOutput
    | CustomToolCall
    | CustomToolCallOutput
    | Program
    | ProgramOutput
)
