"""The ways in which models write calls as text, one row each.

`head` matches from the first mark to where the body starts, and `tail` the marks after it. Every
repeat in a head is bounded, because the scanner holds text back while a head may still match.
A head that is not bare starts with `<` or `[`.
"""

from typing import NamedTuple

from callwright.upstreams.recovery import bodies


class Format(NamedTuple):
    name: str
    head: str
    body: bodies.Reader
    tail: str = ""
    bare: bool = False  # Without marks of its own, it counts only as the whole of a reply.


_ = r"\s{0,16}"
_NAME = r"(?P<name>[\w.:/-]{1,128})"
_BAR = "\uff5c"
_DSML = f"{_BAR}DSML{_BAR}"
_FIRST_KEY = rf"""{_}(?=\[?{_}\{{{_}["'](?:name|type|function|arguments|parameters)["'])"""
_JSON = r"(?=[{\[])"
_HARMONY_BODY = rf"{_}(?:<\|constrain\|>{_})?(?:json|code)?{_}<\|message\|>{_}(?=\{{)"
_HARMONY_TO = rf"{_}to=functions\.{_NAME}{_}<\|channel\|>[a-z]{{1,16}}{_HARMONY_BODY}"
_HARMONY_END = r"<\|(?:call|end)\|>"


def _deepseek(words: str) -> str:
    return f"<{_BAR}{words.replace(' ', chr(0x2581))}{_BAR}>"


FORMATS = (
    Format(
        "hermes",
        rf"<(?:tool_calls?|function_call|tools)>{_}(?:```(?:json)?{_})?(?=\[?{_}\{{)",
        bodies.envelopes,
        r"(?:```\s*)?</(?:tool_calls?|function_call|tools)>",
    ),
    Format(
        "qwen-coder",
        rf"(?:<tool_call>{_})?<function={_NAME}>{_}(?=<parameter=|</function>)",
        bodies.tagged(r"<parameter=(?P<key>[^>]{1,128})>", "</parameter>", padded=True),
        r"</function>(?:\s*</tool_call>)?",
    ),
    Format(
        "llama-function",
        rf"<function={_NAME}>?{_}(?=\{{)",
        bodies.arguments,
        r">?</function>",
    ),
    Format(
        "glm",
        rf"<tool_call>{_}{_NAME}{_}(?=<arg_key>|</tool_call>)",
        bodies.tagged(r"<arg_key>(?P<key>[^<]{1,128})</arg_key>\s*<arg_value>", "</arg_value>"),
        "</tool_call>",
    ),
    Format("llama-json", rf"<\|python_tag\|>{_}(?=\{{)", bodies.envelopes, r"<\|eo[mt]_id\|>"),
    Format(
        "llama-pythonic",
        rf"<\|(?:python_start|python_tag|tool_call_start)\|>{_}(?=\[\w)",
        bodies.pythonic,
        r"<\|(?:python_end|tool_call_end|eo[mt]_id)\|>",
    ),
    Format("mistral-list", rf"\[TOOL_CALLS\]{_}{_JSON}", bodies.envelopes),
    Format(
        "mistral",
        rf"\[TOOL_CALLS\]{_}{_NAME}(?:\[CALL_ID\]\w{{1,40}})?(?:\[ARGS\])?{_}(?=\{{)",
        bodies.arguments,
    ),
    Format(
        "harmony",
        rf"(?:<\|start\|>assistant)?<\|channel\|>\w{{1,16}} to=functions\.{_NAME}{_HARMONY_BODY}",
        bodies.arguments,
        _HARMONY_END,
    ),
    Format("harmony-role", rf"<\|start\|>assistant{_HARMONY_TO}", bodies.arguments, _HARMONY_END),
    Format(
        "deepseek",
        rf"(?:{_deepseek('tool calls begin')}{_})?{_deepseek('tool call begin')}"
        rf"(?:function{_deepseek('tool sep')}{_NAME}{_}```json|{_NAME}{_deepseek('tool sep')})"
        rf"{_}(?=\{{)",
        bodies.arguments,
        rf"(?:```\s*)?{_deepseek('tool call end')}(?:\s*{_deepseek('tool calls end')})?",
    ),
    Format(
        "deepseek-dsml",
        rf'(?:<{_DSML}(?:function|tool)_calls>{_})?<{_DSML}invoke name="{_NAME}">',
        bodies.tagged(
            rf'<{_DSML}parameter name="(?P<key>[^"]{{1,128}})"'
            r'(?: string="(?:true|(?P<json>false))")?>',
            f"</{_DSML}parameter>",
        ),
        rf"</{_DSML}invoke>(?:\s*</{_DSML}(?:function|tool)_calls>)?",
    ),
    Format(
        "kimi",
        rf"(?:<\|tool_calls_section_begin\|>{_})?<\|tool_call_begin\|>{_}(?:functions\.)?"
        rf"(?P<name>[\w.-]{{1,128}}):\d{{1,6}}{_}<\|tool_call_argument_begin\|>{_}(?=\{{)",
        bodies.arguments,
        r"<\|tool_call_end\|>(?:\s*<\|tool_calls_section_end\|>)?",
    ),
    Format(
        "gemma", rf"<\|tool_call>call:{_NAME}(?=\{{)", bodies.quoted_by('<|"|>'), r"<tool_call\|>"
    ),
    Format(
        "function-gemma",
        rf"<start_function_call>call:{_NAME}(?=\{{)",
        bodies.quoted_by("<escape>"),
        "<end_function_call>",
    ),
    Format("lmstudio", rf"\[TOOL_REQUEST\]{_}(?=\{{)", bodies.envelopes, r"\[END_TOOL_REQUEST\]"),
    Format("bare-json", _FIRST_KEY, bodies.envelopes, "</tool_call>", bare=True),
    Format("bare-harmony", _HARMONY_TO, bodies.arguments, _HARMONY_END, bare=True),
    Format("bare-pythonic", rf"{_}(?=\[[\w.]{{1,128}}\()", bodies.pythonic, bare=True),
)

# Reasoning that a server without a reasoning parser leaves at the start of the text.
REASONING_MARKS = {
    "<think>": "</think>",
    "<reasoning>": "</reasoning>",
    "[THINK]": "[/THINK]",
    "<|channel|>analysis<|message|>": "<|end|>",
}
ANSWER_MARK = "<|start|>assistant<|channel|>final<|message|>"
