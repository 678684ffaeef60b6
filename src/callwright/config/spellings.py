"""How models spell a call as text, for a template that would leave past calls out of the prompt."""

import re
from typing import NamedTuple


class Spelling(NamedTuple):
    """`ARGUMENTS` is their JSON or, given an `argument`, each of them written that way."""

    call: str
    argument: str = ""  # With `VALUE` for a value as it is, or `JSON` for its JSON.
    separator: str = ""

    @property
    def opening(self) -> str:
        """What shows, in a chat template, that it teaches this spelling."""
        form = self.argument if "<" in self.argument else self.call
        return re.split(r"NAME|KEY|\n|\[?\{", form)[0]


_ENVELOPE = '{"name": "NAME", "arguments": ARGUMENTS}'

# By the name of the format that reads each. One whose marks are part of another's comes after it.
SPELLINGS = {
    "qwen-coder": Spelling(
        "<tool_call>\n<function=NAME>\nARGUMENTS</function>\n</tool_call>",
        "<parameter=KEY>\nVALUE\n</parameter>\n",
    ),
    "invoke": Spelling(
        '<invoke name="NAME">\nARGUMENTS</invoke>', '<parameter name="KEY">VALUE</parameter>\n'
    ),
    "glm": Spelling(
        "<tool_call>NAME\nARGUMENTS</tool_call>",
        "<arg_key>KEY</arg_key>\n<arg_value>VALUE</arg_value>\n",
    ),
    "hermes": Spelling(f"<tool_call>\n{_ENVELOPE}\n</tool_call>"),
    "granite": Spelling(f"<|tool_call|>[{_ENVELOPE}]"),
    "llama-json": Spelling('<|python_tag|>{"name": "NAME", "parameters": ARGUMENTS}'),
    "llama-function": Spelling("<function=NAME>ARGUMENTS</function>"),
    "mistral": Spelling("[TOOL_CALLS]NAME[ARGS]ARGUMENTS"),
    "mistral-list": Spelling(f"[TOOL_CALLS][{_ENVELOPE}]"),
    "lmstudio": Spelling(f"[TOOL_REQUEST]{_ENVELOPE}[END_TOOL_REQUEST]"),
    "functools": Spelling(f"functools[{_ENVELOPE}]"),
    "olmo": Spelling("<function_calls>NAME(ARGUMENTS)</function_calls>", "KEY=JSON", ", "),
    "bare-json": Spelling(_ENVELOPE),
    "bare-pythonic": Spelling("[NAME(ARGUMENTS)]", "KEY=JSON", ", "),
}
COMMONEST = "hermes"


def spelling_in(template: str) -> str:
    taught = (
        name for name, one in SPELLINGS.items() if len(one.opening) > 1 and one.opening in template
    )
    return next(taught, COMMONEST)
