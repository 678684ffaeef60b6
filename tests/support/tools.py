"""Tools and results that many tests share."""

import json

PROGRAMS = {"type": "programmatic_tool_calling"}


def tool(name, /, *, settings=None, **properties):
    """A function whose properties are all required. A string stands for that type."""
    schemas = {
        key: {"type": kind} if isinstance(kind, str) else kind for key, kind in properties.items()
    }
    parameters = {"type": "object", "properties": schemas, "required": list(schemas)}
    return {"type": "function", "name": name, "parameters": parameters, **(settings or {})}


def for_programs(declared, *also):
    return declared | {"allowed_callers": ["programmatic", *also]}


def output(made, result):
    """The client's answer to a call."""
    text = result if isinstance(result, str) else json.dumps(result)
    caller = {"caller": made.caller.model_dump()} if made.caller else {}
    return {"type": f"{made.type}_output", "call_id": made.call_id, "output": text, **caller}


def user(text):
    return {"role": "user", "content": text}


SET_LAMP = tool("set_lamp", room="string", level="integer")
SAVE_NOTE = tool("save_note", text="string")
TOOLS = [SET_LAMP, SAVE_NOTE]

LAMP = {"room": "den", "level": 4}
LAMP_JSON = '{"room":"den","level":4}'
LAMP_TAG = f'<tool_call>{{"name":"set_lamp","arguments":{LAMP_JSON}}}</tool_call>'
