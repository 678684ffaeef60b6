"""The call `set_lamp(room="den", level=4)`, as each family of models writes it."""

from support.tools import LAMP_JSON

ENVELOPE = f'{{"name":"set_lamp","arguments":{LAMP_JSON}}}'
_PARAMETERS = "<parameter=room>\nden\n</parameter>\n<parameter=level>\n4\n</parameter>\n"


def _deepseek(text):
    return text.replace("|", "\uff5c").replace("~", "\u2581")


MARKED = {
    "hermes": f"<tool_call>\n{ENVELOPE}\n</tool_call>",
    "hermes, never closed": f"<tool_call>{ENVELOPE}",
    "hermes, fenced inside": f"<tool_call>\n```json\n{ENVELOPE}\n```\n</tool_call>",
    "hermes, name last": f'<tool_call>{{"arguments":{LAMP_JSON},"name":"set_lamp"}}</tool_call>',
    "hermes, Python": "<tool_call>{'name': 'set_lamp', 'arguments': {'room': 'den', 'level': 4}}",
    "hermes, closed twice": f"<tool_call>{ENVELOPE}</tool_call>\n</tool_call>",
    "qwen-coder": f"<tool_call>\n<function=set_lamp>\n{_PARAMETERS}</function>\n</tool_call>",
    "qwen-coder, never opened": f"<function=set_lamp>\n{_PARAMETERS}</function>\n</tool_call>",
    "seed": f"<seed:tool_call>\n<function=set_lamp>\n{_PARAMETERS}</function>\n</seed:tool_call>",
    "minimax": '<minimax:tool_call>\n<invoke name="set_lamp">\n<parameter name="room">den'
    '</parameter>\n<parameter name="level">4</parameter>\n</invoke>\n</minimax:tool_call>',
    "llama": f'<|python_tag|>{{"name":"set_lamp","parameters":{LAMP_JSON}}}<|eom_id|>',
    "llama function": f"<function=set_lamp>{LAMP_JSON}</function>",
    "llama pythonic": '<|python_start|>[set_lamp(room="den", level=4)]<|python_end|>',
    "mistral list": f"[TOOL_CALLS] [{ENVELOPE}]",
    "mistral": f"[TOOL_CALLS]set_lamp[ARGS]{LAMP_JSON}",
    "harmony": "<|channel|>commentary to=functions.set_lamp<|constrain|>json<|message|>"
    f"{LAMP_JSON}<|call|>",
    "harmony, recipient first": "<|start|>assistant to=functions.set_lamp<|channel|>analysis "
    f"json<|message|>{LAMP_JSON}<|call|>",
    "deepseek 3": _deepseek(
        "<|tool~calls~begin|><|tool~call~begin|>function<|tool~sep|>set_lamp\n"
        f"```json\n{LAMP_JSON}\n```<|tool~call~end|><|tool~calls~end|>"
    ),
    "deepseek 3.1": _deepseek(
        f"<|tool~calls~begin|><|tool~call~begin|>set_lamp<|tool~sep|>{LAMP_JSON}"
        "<|tool~call~end|><|tool~calls~end|>"
    ),
    "deepseek 3.2": _deepseek(
        '<|DSML|function_calls>\n<|DSML|invoke name="set_lamp">\n'
        '<|DSML|parameter name="room" string="true">den</|DSML|parameter>\n'
        '<|DSML|parameter name="level" string="false">4</|DSML|parameter>\n'
        "</|DSML|invoke>\n</|DSML|function_calls>"
    ),
    "glm": "<tool_call>set_lamp\n<arg_key>room</arg_key>\n<arg_value>den</arg_value>\n"
    "<arg_key>level</arg_key><arg_value>4</arg_value></tool_call>",
    "glm with JSON": f"<tool_call>set_lamp\n{LAMP_JSON}</tool_call>",
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.set_lamp:0"
    f"<|tool_call_argument_begin|>{LAMP_JSON}<|tool_call_end|><|tool_calls_section_end|>",
    "gemma": '<|tool_call>call:set_lamp{room:<|"|>den<|"|>,level:4}<tool_call|>',
    "function-gemma": "<start_function_call>call:set_lamp{room:<escape>den<escape>,level:4}"
    "<end_function_call>",
    "granite": f"<|tool_call|>[{ENVELOPE}]",
    "nemotron": f"<TOOLCALL>[{ENVELOPE}]</TOOLCALL>",
    "cohere": '<|START_ACTION|>[{"tool_call_id":"0","tool_name":"set_lamp",'
    f'"parameters":{LAMP_JSON}}}]<|END_ACTION|>',
    "deepseek 4.1": _deepseek(
        '<|DSML| calls>\n<|DSML| invoke name="set_lamp">\n'
        '<|DSML| parameter name="room" string="true">den</|DSML| parameter>\n'
        '<|DSML| parameter name="level" string="false">4</|DSML| parameter>\n'
        "</|DSML| invoke>\n</|DSML| calls>"
    ),
    "kimi 3": '<|close|>response<|sep|><|open|>tools<|sep|><|open|>call tool="set_lamp" index="1"'
    '<|sep|><|open|>argument key="room" type="string"<|sep|>den<|close|>argument<|sep|>'
    '<|open|>argument key="level" type="number"<|sep|>4<|close|>argument<|sep|>'
    "<|close|>call<|sep|><|close|>tools<|sep|><|close|>message<|sep|>",
    "minimax 3": '<tool_call>\n<invoke name="set_lamp"><room>den</room><level>4</level></invoke>\n'
    "</tool_call>".replace("<", "]<]minimax[>[<"),
    "olmo": '<function_calls>set_lamp(room="den", level=4)</function_calls>',
    "phi": f"functools[{ENVELOPE}]",
    "a prefix on every tag": '<x:function_calls>\n<x:invoke name="set_lamp">\n<x:parameter '
    'name="room">den</x:parameter><x:parameter name="level">4</x:parameter></x:invoke>'
    "</x:function_calls>",
    # No row has these.
    "another tag": f"<function>{ENVELOPE}</function>",
    "a vendor's tag": f"<acme_tool_call>\n{ENVELOPE}\n</acme_tool_call>",
    "a vendor's tag around a known format": f"<acme_tool_call>\n<function=set_lamp>\n{_PARAMETERS}"
    "</function>\n</acme_tool_call>",
    "plain bars": f"<|tool_call_begin|>set_lamp<|tool_sep|>{LAMP_JSON}<|tool_call_end|>",
    "square marks": f"[TOOL_CALL]{ENVELOPE}[/TOOL_CALL]",
    "a name in an attribute": f'<tool_use name="set_lamp">{LAMP_JSON}</tool_use>',
    "Python in a tag": '<tool_code>print(default_api.set_lamp(room="den", level=4))</tool_code>',
    "a name as the key": f'<|tools_prefix|>[{{"set_lamp": {LAMP_JSON}}}]<|tools_suffix|>',
    "small square marks": f"[tool_call]{ENVELOPE}[/tool_call]",
    "spaces in the tags": f"< tool_call >{ENVELOPE}</ tool_call >",
    "a tag that never ends": f"<tool_call {ENVELOPE}>",
    "a wrong bracket": f"<tool_call]{ENVELOPE}",
    "a name after the tag's": f"<function:set_lamp>{LAMP_JSON}</function>",
    "a brace too many": f"<tool_call>{ENVELOPE}}}</tool_call>",
    "a fence that says so": f"\n```tool_call\n{ENVELOPE}\n```",
    "a made-up result": f"<tool_call>{ENVELOPE}</tool_call>\n<tool_response>ok</tool_response>Done",
    "lmstudio": f"[TOOL_REQUEST]{ENVELOPE}[END_TOOL_REQUEST]",
}

BARE = {
    "json": ENVELOPE,
    "json in a list": f"\n[{ENVELOPE}]\n",
    "json as on the wire": f'{{"type":"function","function":{ENVELOPE}}}',
    "json in a fence": f"```json\n{ENVELOPE}\n```",
    "json in any fence": f"~~~js\n{ENVELOPE}\n~~~",
    "json with an id": f'{{"type":"tool_use","id":"t1","name":"set_lamp","input":{LAMP_JSON}}}',
    "json after a thought": f'{{"thought":"It is dark.","tool":"set_lamp","args":{LAMP_JSON}}}',
    "json and a last token": f"{ENVELOPE}<|im_end|>",
    "escaped tags": f"&lt;tool_call&gt;{ENVELOPE}&lt;/tool_call&gt;",
    "gemma without its tags": 'call:set_lamp{room:<|"|>den<|"|>,level:4}',
    "harmony without its tokens": f"assistantcommentary to=functions.set_lamp json{LAMP_JSON}",
    "json in any tag": f"<action>{ENVELOPE}</action>",
    "json in a wrapper": f'{{"tool_calls": [{{"type": "function", "function": {ENVELOPE}}}]}}',
    "json with other keys": f'{{"action": "set_lamp", "action_input": {LAMP_JSON}}}',
    "json under the name": f'{{"set_lamp": {LAMP_JSON}}}',
    "python": 'set_lamp(room="den", level=4)',
    "python in a fence": '```tool_code\nset_lamp(room="den", level=4)\n```',
    "javascript": f"functions.set_lamp({LAMP_JSON});",
    "a name and json": f"set_lamp\n{LAMP_JSON}",
    "react": f"Action: set_lamp\nAction Input: {LAMP_JSON}",
    "pythonic": "[set_lamp(room='den', level=4)]",
    "harmony": f" to=functions.set_lamp<|channel|>commentary json<|message|>{LAMP_JSON}",
}
