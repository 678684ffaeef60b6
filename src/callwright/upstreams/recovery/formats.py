"""The ways in which models write calls as text, one row each.

`head` matches from the first mark to where the body starts, and `tail` the marks after it. Every
repeat in a head is bounded, because the scanner holds text back while a head may still match.
A head that is not bare starts where the scanner looks for one. What no row matches is left to the
general rule, in `leads` and `tries`.
"""

import re
from typing import NamedTuple

from callwright.upstreams.recovery import bodies


class Format(NamedTuple):
    name: str
    head: str
    body: bodies.Reader
    tail: str = ""
    bare: bool = False  # It has no marks of its own, so the scanner leaves it to the general rule.


_ = r"\s{0,16}"
_NAME = r"(?P<name>[\w.:/-]{1,128})"
_BAR = "\uff5c"
_DSML = f"{_BAR}DSML{_BAR} ?"
_M3 = "]<]minimax[>["
_M3_TAG = re.escape(f"{_M3}<")
_KEY = r"(?P<key>[^\"'>]{1,128})"
_PREFIX = r"(?:\w{1,16}:)?"
_Q = """["']"""
# With the name in the head, other JSON that happens to have one is not held back.
_FIRST_KEY = (
    rf"{_}(?=\[?{_}\{{{_}{_Q}(?:name{_Q}{_}:{_}{_Q}{_NAME}{_Q}"
    rf"|(?:id{_Q}[^,]{{1,80}},{_}{_Q})?type{_Q}{_}:{_}{_Q}function"
    rf"|(?:function|arguments|parameters|tool|tool_name){_Q}))"
)
_JSON_TAG = "(?:tool_calls?|function_calls?|tools|TOOLCALL)"
_INVOKE_TAG = "(?:minimax:tool_call|function_calls|tool_calls?)"
_JSON = r"(?=[{\[])"
_HARMONY_BODY = rf"{_}(?:<\|constrain\|>{_})?(?:json|code)?{_}<\|message\|>{_}(?=\{{)"
_HARMONY_TO = rf"{_}to=functions\.{_NAME}{_}<\|channel\|>[a-z]{{1,16}}{_HARMONY_BODY}"
_HARMONY_END = r"<\|(?:call|end)\|>"


def _deepseek(words: str) -> str:
    return f"<{_BAR}{words.replace(' ', chr(0x2581))}{_BAR}>"


FORMATS = (
    Format(
        "hermes",
        rf"<{_JSON_TAG}>{_}(?:```(?:json)?{_})?(?=\[?{_}\{{)",
        bodies.envelopes,
        rf"(?:```\s*)?</{_JSON_TAG}>",
    ),
    Format(
        "qwen-coder",
        rf"(?:<(?:seed:)?tool_call>{_})?<function={_NAME}>{_}(?=<parameter=|</function>)",
        bodies.tagged(r"<parameter=(?P<key>[^>]{1,128})>", "</parameter>", padded=True),
        r"</function>(?:\s*</(?:seed:)?tool_call>)?",
    ),
    Format(
        "invoke",
        rf"(?:<{_INVOKE_TAG}>{_})?<{_PREFIX}(?:invoke|function) name={_Q}{_NAME}{_Q}>"
        rf"(?={_}<(?:{_PREFIX}param|/))",
        bodies.tagged(
            rf"<{_PREFIX}param(?:eter)? name={_Q}{_KEY}{_Q}>", rf"</{_PREFIX}param(?:eter)?>"
        ),
        rf"</{_PREFIX}(?:invoke|function)>",
    ),
    Format(
        "minimax-m3",
        rf"(?:{_M3_TAG}tool_call>{_})?{_M3_TAG}invoke name={_Q}?{_NAME}{_Q}?>",
        bodies.elements(_M3),
        rf"{_M3_TAG}/invoke>",
    ),
    Format(
        "kimi-k3",
        rf"(?:<\|open\|> ?tools ?<\|sep\|>{_})?"
        rf'<\|open\|> ?call tool="{_NAME}"[^<]{{0,40}}<\|sep\|>',
        bodies.tagged(
            rf'<\|open\|> ?argument key="{_KEY}" type="(?:string|(?P<json>\w{{1,16}}))" ?<\|sep\|>',
            r"<\|close\|> ?argument ?<\|sep\|>",
        ),
        r"<\|close\|> ?call ?<\|sep\|>",
    ),
    Format("functools", rf"functools(?=\[{_}\{{)", bodies.envelopes),
    Format(
        "olmo",
        rf"<function_calls>{_}(?=[\w.]{{1,128}}\()",
        bodies.python_calls,
        "</function_calls>",
    ),
    Format(
        "llama-function",
        rf"(?:<tool_call>{_})?<function={_NAME}[>=]?{_}(?=\{{)",
        bodies.arguments,
        r">?</function>(?:\s*</tool_call>)?",
    ),
    Format(
        "glm",
        rf"<tool_call>(?! \w{{1,16}} </){_}(?=\w){_NAME}{_}(?=<arg_key>|</tool_call>)",
        bodies.tagged(r"<arg_key>(?P<key>[^<]{1,128})</arg_key>\s*<arg_value>", "</arg_value>"),
        "</tool_call>",
    ),
    Format("glm-json", rf"<tool_call>{_}{_NAME}{_}(?=\{{)", bodies.arguments, "</tool_call>"),
    Format("granite", rf"<\|tool_call\|>{_}{_JSON}", bodies.envelopes, r"<\|/tool_call\|>"),
    Format("cohere", rf"<\|START_ACTION\|>{_}{_JSON}", bodies.envelopes, r"<\|END_ACTION\|>"),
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
        rf'(?:<{_DSML}(?:function_|tool_)?calls>{_})?<{_DSML}invoke name="{_NAME}">',
        bodies.tagged(
            rf'<{_DSML}parameter name="(?P<key>[^"]{{1,128}})"'
            r'(?: string="(?:true|(?P<json>false))")?>',
            f"</{_DSML}parameter>",
        ),
        rf"</{_DSML}invoke>(?:\s*</{_DSML}(?:function_|tool_)?calls>)?",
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
    Format(
        "end-of-a-lost-call",
        rf"</parameter>{_}</(?:function|invoke)>|</arg_value>{_}</tool_call>",
        bodies.lost,
    ),
    Format(
        "leftover",
        r"</tool_call>|<\|close\|>(?:response|message)<\|sep\|>|(?<=[.!:]\s?)</think>",
        bodies.nothing,
    ),
    Format("bare-json", _FIRST_KEY, bodies.bare_envelopes, "</tool_call>", bare=True),
    Format("bare-harmony", _HARMONY_TO, bodies.arguments, _HARMONY_END, bare=True),
    Format("bare-pythonic", rf"{_}(?=\[{_NAME}\()", bodies.pythonic, bare=True),
)

# Reasoning that a server without a reasoning parser leaves at the start of the text.
REASONING_MARKS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",
    "<ifm|think>": "</ifm|think>",
    "\u25c1think\u25b7": "\u25c1/think\u25b7",
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel>thought": "<channel|>",
    "[THINK]": "[/THINK]",
    "<|channel|>analysis<|message|>": "<|end|>",
}
ANSWER_MARKS = (
    "<|start|>assistant<|channel|>final<|message|>",
    "<|channel|>final<|message|>",
    "<|open|>response<|sep|>",
)
