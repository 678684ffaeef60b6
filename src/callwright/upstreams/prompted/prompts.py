"""The prompt for each stage, as a turn without tools.

What never changes comes first, so that the prompt cache holds. The examples teach the forms of
common tasks (a lookup, a filter, a comparison) on subjects far from most applications.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import msgspec
from msgspec.structs import replace

from callwright.protocol.items import (
    FunctionCall,
    FunctionCallOutput,
    InputText,
    Message,
    images_of,
    text_of,
)
from callwright.protocol.model import RUN_PROGRAM, Function, HistoryItem, Turn
from callwright.protocol.request import JsonSchemaFormat
from callwright.protocol.tools import JsonSchema
from callwright.schema.declarations import Declarations
from callwright.schema.dialects import in_dialect, rewrite

_NO_ARGUMENTS = {"type": "object", "properties": {}}
_MAX_PARALLEL_CALLS = 16
# Without this, a constrained model may write white space for ever.
_FIXED_SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}

PROGRAM_FUNCTION = Function(
    RUN_PROGRAM, "Write a program: for loops over many calls, or for calculations.", _NO_ARGUMENTS
)

# Tools as JSON and calls in tags, laid out as SmolLM2 and many other open models were trained.
_CALL = """\
You are an expert in calling functions. Given a question and some functions, make the one or more \
function calls that the question needs.
If none of the functions fits, or the question lacks a required parameter, point that out in one \
sentence and refuse to answer.

These are the available tools:
<tools>{tools}</tools>

Write the calls in exactly this format, with the correct parameter types and NO other text. If no \
call is needed, leave the list empty: '[]'.
<tool_call>[
{{"name": "first_function", "arguments": {{"parameter": "value"}}}},
... (further calls, if needed)
]</tool_call>"""

_CHOOSE = """\
You choose the function calls that fulfil the user's request. Output only a JSON list of calls: \
[{"name": "function_name", "arguments": {"argument": "value"}}]
Never make up an argument."""
_OR_ANSWER = " If no function fits, or the results so far are enough, call {answer}."
_NEEDS_NO_TOOL = ("Good morning!", "Who wrote Hamlet?")

_PROGRAM = """\
Write a short JavaScript program that does the task with the given tools. Await every tool call. \
Return an object with the data that was fetched and the result. Output only code."""
# A small model misjudges which of two numbers is larger, so the last program draws the conclusion.
_PROGRAM_EXAMPLES = (
    """\
// Songs of an album.
tools.list_songs(args: {album: string}): Promise<{ids: number[]}>
// One song.
tools.get_song(args: {id: number}): Promise<{title: string; seconds: number}>

Task: Which songs on Nocturnes last over 200 seconds?""",
    """\
```js
const album = await tools.list_songs({album: "Nocturnes"});
const songs = [];
for (const id of album.ids) {
  songs.push(await tools.get_song({id}));
}
return {longSongs: songs.filter(song => song.seconds > 200)};
```""",
    """\
// Seats that a concert has.
tools.hall(args: {concert: string}): Promise<{seats: number}>
// Guests who want to come.
tools.audience(args: {concert: string}): Promise<{guests: number}>

Task: Compare seats and guests for Requiem.""",
    """\
```js
const hall = await tools.hall({concert: "Requiem"});
const audience = await tools.audience({concert: "Requiem"});
const difference = hall.seats - audience.guests;
if (difference >= 0) return {hall, audience, surplus: difference};
return {hall, audience, shortfall: -difference};
```""",
)

_RESULT = "Tool result"
_ANSWER = (
    "You are a helpful assistant. Answer from the tool results, with their exact names and numbers."
)
_IT_FAILED = "That failed, so there is no result. Say so, and do not guess."
_ANSWER_EXAMPLES = (
    """\
Compare the rope with the cliff.

Tool result: {"rope":{"metres":60},"cliff":{"metres":45},"surplus":15}""",
    "The rope has 60 metres and the cliff has 45. That is enough, with 15 metres to spare.",
    """\
What is on the album Nocturnes?

Tool result: [{"track": 1, "song": "Dusk"}, {"track": 2, "song": "Low Tide"}]""",
    "Nocturnes has these songs: Dusk (track 1) and Low Tide (track 2).",
    """\
Compare seats and guests for the concert.

Tool result: {"hall":{"seats":80},"concert":{"guests":86},"shortfall":6}""",
    "The hall has 80 seats and the concert has 86 guests. "
    "That is not enough, with 6 seats missing.",
)


def answer_function(options: Sequence[Function]) -> Function:
    """Not calling is offered as a call: a small model hardly ever writes an empty list."""
    name = "answer"
    while any(option.name == name for option in options):
        name += "_user"
    return _answer_function(name)


def to_call(turn: Turn, options: Sequence[Function]) -> Turn:
    rules = _CALL.format(tools=_as_json(tuple(options)))
    return _stage(turn, rules, (), _calls_as_text(turn.history), None)


def to_choose(turn: Turn, options: Sequence[Function], answer: Function | None) -> Turn:
    listing, schema = _menu((*options, answer) if answer else tuple(options), turn.parallel)
    rules = _CHOOSE + (_OR_ANSWER.format(answer=answer.name) if answer else "")
    examples = []
    if answer:
        for request in _NEEDS_NO_TOOL:
            examples += [request, _call_list([(answer.name, "{}")])]
    return _stage(
        turn,
        f"{rules}\n\nFunctions:\n{listing}",
        examples,
        _calls_as_text(turn.history + turn.corrections),
        JsonSchemaFormat("calls", schema),
    )


def to_program(turn: Turn) -> Turn:
    assert turn.program_tools
    history: list[HistoryItem] = [Message(role="user", content=turn.program_tools.declarations)]
    calls = _calls_by_id(turn.history)
    for item in turn.history:
        if isinstance(item, Message):
            label = "Task" if item.role == "user" else item.role.capitalize()
            said = InputText(f"{label}: {text_of(item.content)}")
            history.append(Message(role="user", content=[said, *images_of(item.content)]))
        elif isinstance(item, FunctionCallOutput):
            call = calls[item.call_id]
            if call.name == RUN_PROGRAM and item.status == "incomplete":
                code = msgspec.json.decode(call.arguments)["code"]
                history.append(Message(role="assistant", content=f"```js\n{code}\n```"))
                mend = f"{text_of(item.output)}\nWrite the corrected program."
                history.append(Message(role="user", content=mend))
            else:
                history.append(_result(item, _label(call)))
    return _stage(turn, _PROGRAM, _PROGRAM_EXAMPLES, history, None)


def to_answer(turn: Turn) -> Turn:
    everything = turn.history + turn.corrections
    calls = _calls_by_id(everything)
    history: list[HistoryItem] = [
        _result(item, _label(calls[item.call_id]) if len(calls) > 1 else _RESULT)
        if isinstance(item, FunctionCallOutput)
        else item
        for item in everything
        if isinstance(item, Message | FunctionCallOutput)
    ]
    withheld = turn.functions or turn.withheld
    if not calls:
        return replace(turn, functions=(), withheld=withheld, must_call=False, forced_name=None)
    if not withheld:  # No task is under way, and a summary would take the examples for history.
        return replace(turn, history=_calls_as_text(everything), corrections=[])
    last = everything[-1]
    if isinstance(last, FunctionCallOutput) and last.status == "incomplete":
        history.append(Message(role="user", content=_IT_FAILED))
    stage = _stage(turn, _ANSWER, () if turn.format else _ANSWER_EXAMPLES, history, None)
    return replace(stage, format=turn.format, withheld=withheld)


def _stage(
    turn: Turn,
    rules: str,
    examples: Sequence[str],
    history: list[HistoryItem],
    format: JsonSchemaFormat | None,
) -> Turn:
    shown: list[HistoryItem] = [
        Message(role="assistant" if index % 2 else "user", content=text)
        for index, text in enumerate(examples)
    ]
    # Leading instructions stay in the system message, although examples now precede them.
    system = [rules, turn.instructions or ""]
    while (
        history
        and isinstance(first := history[0], Message)
        and first.role in ("system", "developer")
        and not images_of(first.content)
    ):
        system.append(text_of(first.content))
        history = history[1:]
    return Turn(
        model=turn.model,
        instructions="\n\n".join(filter(None, system)),
        history=shown + history,
        format=format,
        sampling=turn.sampling,
        stream=turn.stream,
        cache_salt=turn.cache_salt,
        tenant_mark=turn.tenant_mark,
        only_counts=turn.only_counts,
    )


@lru_cache(maxsize=16)
def _answer_function(name: str) -> Function:
    return Function(name, "Reply to the user in words.", _NO_ARGUMENTS)


@lru_cache(maxsize=64)
def _as_json(options: tuple[Function, ...]) -> str:
    declared = (
        {"name": one.name, "description": one.description, "parameters": one.parameters}
        for one in options
    )
    tools = [{"type": "function", "function": one} for one in declared]
    return json.dumps(tools, ensure_ascii=False)


@lru_cache(maxsize=64)
def _menu(options: tuple[Function, ...], parallel: bool) -> tuple[str, JsonSchema]:
    """The functions as the model reads them, and the schema that holds it to them."""
    types = Declarations()
    lines = [
        f"- {one.name}({types.type_of(one.parameters)}): {one.description}".removesuffix(": ")
        for one in options
    ]
    one_call = [
        {
            "type": "object",
            "properties": {"name": {"const": one.name}, "arguments": _arguments_schema(one)},
            "required": ["name", "arguments"],
            "additionalProperties": False,
        }
        for one in options
    ]
    schema = {
        "type": "array",
        "items": {"anyOf": one_call},
        "minItems": 1,
        "maxItems": _MAX_PARALLEL_CALLS if parallel else 1,
        "x-guidance": _FIXED_SPACING,
    }
    return "\n".join(lines + types.named_types()), schema


def _arguments_schema(function: Function) -> JsonSchema:
    """Self-contained, so that it can stand inside another schema, and closed to invented keys."""

    def close(node: JsonSchema) -> JsonSchema:
        node.pop("$schema", None)
        return {"additionalProperties": False} | node if "properties" in node else node

    inlined = in_dialect({"type": "object"} | function.parameters, "inlined")
    return rewrite(in_dialect(inlined, "constrainable"), close)


def _calls_as_text(history: list[HistoryItem]) -> list[HistoryItem]:
    calls = _calls_by_id(history)
    shown: list[HistoryItem] = []
    for _, run in groupby(history, type):
        items = list(run)
        if made := [item for item in items if isinstance(item, FunctionCall)]:
            pairs = [(one.name, "{}" if one.name == RUN_PROGRAM else one.arguments) for one in made]
            shown.append(Message(role="assistant", content=_call_list(pairs)))
        for item in items:
            if isinstance(item, FunctionCallOutput):
                shown.append(_result(item, f"{calls[item.call_id].name} returned"))
            elif isinstance(item, Message):
                shown.append(item)
    return shown


def _call_list(calls: list[tuple[str, str]]) -> str:
    written = (f'{{"name": "{name}", "arguments": {arguments}}}' for name, arguments in calls)
    return f"[{', '.join(written)}]"


def _calls_by_id(history: list[HistoryItem]) -> dict[str, FunctionCall]:
    return {item.call_id: item for item in history if isinstance(item, FunctionCall)}


def _label(call: FunctionCall) -> str:
    if call.name == RUN_PROGRAM:
        return _RESULT
    return f"{_RESULT} of {call.name}({call.arguments})"


def _result(output: FunctionCallOutput, label: str) -> Message:
    text = InputText(f"{label}: {text_of(output.output)}")
    return Message(role="user", content=[text, *images_of(output.output)])
