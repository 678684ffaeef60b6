"""What a model that is led to programs reads between the requests, the code and the results."""

from callwright.errors import excerpt

RULES = """\
You do what the user asks by writing JavaScript programs that call their tools. Reply with one \
program in a ```js block and nothing else. It is run, and you get what it returns.
- Let the program do all loops, conditions and arithmetic.
- If a tool returns `any`, first call it alone to see what it returns.
- Use only values that the user gave or a tool returned. Look up an id by its name first.
- Change only what the user asked you to change.
When all is done, answer with the conclusion. Do so at once if no tool is needed, or to ask for a \
value that only the user can give."""
BEGINNING = "Those were examples. A new conversation begins here, with other tools."
WRITE_ONE = "Reply with a short program in a ```js block."
GIVE_UP = "Write no further program. Tell the user what you found, and what did not work."
MEND = "Write a corrected program."

_GO_ON = "If all of that is done, answer. Otherwise write the next program."
_CHARACTERS_RECALLED = 200


def with_tools(declarations: str, request: str) -> str:
    return f"Tools:\n{declarations}\n\n{request}"


def fenced(code: str) -> str:
    return f"```js\n{code.strip()}\n```"


def go_on(request: str) -> str:
    """A small model loses sight of the request, and stops after its first step."""
    recalled = excerpt(request.strip(), _CHARACTERS_RECALLED)
    return f"Request: {recalled}\n{_GO_ON}"


def more_pages(path: str, field: str) -> str:
    return f"{path} has more pages. Use `{field}` in a loop, to read them all."
