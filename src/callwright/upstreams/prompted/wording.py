"""What a model that is led to programs reads between the requests, the code and the results."""

from callwright.errors import excerpt
from callwright.protocol.scripts import SHOWS

RULES = f"""\
You do what the user asks by writing a JavaScript program that calls their tools. It runs while \
you write it: after a line, `{SHOWS}` shows its value.
- Use only values that the user gave or a tool returned.
- Let the program do all loops, conditions and arithmetic.
- Change only what the user asked you to change.
After the program, answer the user. If no tool is needed, write no program."""
WRITE_ONE = "Reply with a short program in a ```js block."
GIVE_UP = "Write no further program. Tell the user what you found, and what did not work."
CLOSING = "```\n\n"
STUCK = f"// No more code. Answer from the values above, and say what was not done.\n{CLOSING}"
NO_CHANGE = "So far, nothing has been changed."
OPENING = "```js\n"

_BEGINNING = "Those were examples. A new conversation begins here."
_LONGEST_RECALLED_INSTRUCTIONS = 400
_GO_ON = "If all of that is done, answer. Otherwise write the next lines in a ```js block."
_CHARACTERS_RECALLED = 200


def with_tools(declarations: str, request: str) -> str:
    return f"Tools:\n{declarations}\n\n{request}"


def beginning(declarations: str, instructions: str) -> str:
    """After the examples, a small model has forgotten the date that its instructions gave."""
    again = instructions if len(instructions) <= _LONGEST_RECALLED_INSTRUCTIONS else ""
    return f"{_BEGINNING}\n\n{with_tools(declarations, again)}".strip()


def aiming_at(path: str) -> str:
    return f"(Likely main tool: {path})"


def not_done(name: str) -> str:
    """A small model reports a call as done, whatever its result says."""
    return f"{name} was NOT done. Tell the user that it was denied, and why."


def fenced(code: str) -> str:
    return f"{OPENING}{code.strip()}\n```"


def go_on(request: str) -> str:
    return f"{recalled(request)}\n{_GO_ON}"


def recalled(request: str) -> str:
    """A small model loses sight of the request, and stops after its first step."""
    return f"Request: {excerpt(request.strip(), _CHARACTERS_RECALLED)}"
