"""Good requests of Chat Completions and Messages that between them have every kind of field."""

from support.tools import SET_LAMP, user

_SCHEMA = SET_LAMP["parameters"]
_TEXT = {"type": "text", "text": "Hi"}
_NAMED = {"type": "function", "function": {"name": "set_lamp"}}
_IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
_REFERENCE = {"type": "tool_reference", "tool_name": "set_lamp"}
_LAMP = {"name": "set_lamp", "input_schema": _SCHEMA, "defer_loading": True, "input_examples": [{}]}


def _assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def _block(kind, **fields):
    return {"type": kind, **fields}


_CHAT_HISTORY = [
    {"role": "system", "content": [_TEXT]},
    user(
        [_block("image_url", image_url={"url": "data:,"}), _block("file", file={"file_data": ""})]
    ),
    _assistant(
        None,
        reasoning_content="Hm",
        encrypted_reasoning="v1.AA",
        tool_calls=[
            {"id": "a", "function": {"name": "set_lamp", "arguments": "{}"}},
            {"id": f"call0_{'a' * 24}", "custom": {"name": "dial", "input": "5"}},
        ],
    ),
    {"role": "tool", "tool_call_id": "a", "content": [_TEXT]},
    {"role": "tool", "tool_call_id": f"call0_{'a' * 24}", "content": "ok"},
]
_CHAT_SETTINGS = {
    "tools": [
        _block("function", function={"name": "set_lamp", "parameters": _SCHEMA, "strict": True}),
        _block("custom", custom={"name": "dial", "format": _block("text")}),
    ],
    "tool_choice": _block("allowed_tools", allowed_tools={"mode": "auto", "tools": [_NAMED]}),
    "response_format": _block("json_schema", json_schema={"name": "a", "schema": _SCHEMA}),
    "chat_template_kwargs": {"tone": "dry"},
}
_CLIENTS_CALLS = [
    user([_IMAGE, _block("document", title="A", source=_block("content", content=[_TEXT]))]),
    {
        "role": "system",
        "content": [_block("tool_addition", tool=_block("tool_reference", name="a"))],
    },
    _assistant(
        [
            _block("thinking", thinking="Hm", signature="v1.AA"),
            _block("redacted_thinking", data="AA"),
            _block("tool_use", id="a", name="find", input={}),
        ]
    ),
    user([_block("tool_result", tool_use_id="a", is_error=True, content=[_IMAGE, _REFERENCE])]),
]
_HOSTED_CALLS = [
    user("Hi"),
    _assistant(
        [
            _block("server_tool_use", id="s_1", name="code_execution", input={"code": "1"}),
            _block("code_execution_tool_result", tool_use_id="s_1", content={"stdout": "1"}),
            _block("server_tool_use", id="s_2", name="tool_search_tool_bm25", input={"query": "a"}),
            _block(
                "tool_search_tool_result",
                tool_use_id="s_2",
                content={"tool_references": [_REFERENCE]},
            ),
            _block("mcp_tool_use", id="m_1", name="find", server_name="shop", input={}),
            _block("mcp_tool_result", tool_use_id="m_1", is_error=False, content=[_TEXT, _IMAGE]),
        ]
    ),
]
_MESSAGES_SETTINGS = {
    "system": [_TEXT],
    "tools": [_LAMP, _block("code_execution_20260120"), _block("tool_search_tool_regex")],
    "tool_choice": _block("auto", disable_parallel_tool_use=True),
    "thinking": _block("adaptive", display="omitted"),
    "output_config": {"effort": "low", "format": _block("json_schema", schema=_SCHEMA)},
    "thread": _block("create"),
}

OTHERS = [
    (path, {"model": "m", "max_tokens": 99, "messages": [user("Hi")], "stream": False} | fields)
    for path, fields in [
        ("chat/completions", {"messages": _CHAT_HISTORY, "stop": ["x"]}),
        ("chat/completions", _CHAT_SETTINGS),
        ("messages", {"messages": _CLIENTS_CALLS, "stop_sequences": ["x"]}),
        ("messages", {"messages": _HOSTED_CALLS}),
        ("messages", _MESSAGES_SETTINGS),
        ("messages/count_tokens", {"messages": _CLIENTS_CALLS, "tools": [_LAMP]}),
    ]
]
