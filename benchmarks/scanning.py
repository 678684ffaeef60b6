"""Whether scanning text for calls, and repairing arguments, take linear time.

    uv run python -m benchmarks.scanning

Each input is timed at 100 KB and at 1 MB, as CPU time in this process.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from benchmarks.harness import Figure, report
from callwright.protocol.model import Call, Finish, Function, Sampling, Text, Turn
from callwright.protocol.response import Usage
from callwright.schema.validate import Invalid, compile_schema
from callwright.upstreams.recovery import Recovery

MB = 1_000_000
CHUNK = 16  # Characters in each streamed piece: about four tokens.
MOST_GROWTH = 15  # Linear is 10, and quadratic 100.

ROW = {
    "type": "object",
    "properties": {"count": {"anyOf": [{"type": "integer"}, {"type": "null"}]}},
}
PARAMETERS = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "rows": {"type": "array", "items": ROW}},
}
SCHEMA = compile_schema(PARAMETERS, "save", "parameters")
TURN = Turn(
    model="",
    history=[],
    functions=[Function("save", "", PARAMETERS)],
    sampling=Sampling(),
)

OPENING = '<tool_call>{"name":"save","arguments":{"text":"'
CLOSING = '"}}</tool_call>'
SENTENCE = "The lamp in the den is on, and the one in the attic is off. "

# A start, what is repeated to make up the size, an end, and whether a call must come of it.
Shape = tuple[str, str, str, bool]
TEXTS: dict[str, Shape] = {
    "prose": ("", SENTENCE, "", False),
    "HTML and Markdown": ("", '<li class="on">[den](/rooms/4) is `on`</li>\n', "", False),
    "only white space": ("", " \n", "", False),
    "tags that never become a call": ("", "<tool_call> <function=", "", False),
    "calls in a code fence": ("```\n", f"{OPENING}a{CLOSING}\n", "```", False),
    "tags within tags": ("", "<x><y>", "", False),
    "words that could lead to a call": ("", "tool: save\n", "", False),
    "objects that never close": ("So:", '\n{"name":"save","arguments":{', " No.", False),
    "data that looks like calls": ("So:", '\n{"name":"save","version":1}', "", False),
    "code that calls a tool": ("So:", '\nsave(text="a")', "\nNo.", False),
    "elements of a tool's name": ("So:", "\n<save><text>a</text></save>", "\nNo.", False),
    "many calls in another tag": ("", '<function>save(text="a")</function>\n', "", True),
    "many calls without marks": ("", 'save {"text":"a"}\n', "", True),
    "reasoning that never ends": ("<think>", "Hm, </thin", "", False),
    "one long call": (OPENING, SENTENCE + "</tool_call>", CLOSING, True),
    "many short calls": ("", f"{OPENING}a{CLOSING}\n", "", True),
    "brackets that never close": ('<tool_call>{"name":"save","arguments":', "[{", "", True),
    "values that never close": ("", "<function=save><parameter=text>a</parameter> b", "", True),
}
ARGUMENTS: dict[str, Shape] = {
    "valid rows": ('{"rows":[', '{"count":3,"note":"in stock"},', "{}]}", True),
    "a fence and raw line breaks": ('```json\n{"text":"', SENTENCE + "\n", '",}\n```', True),
    "Python's spelling in every row": ("{'rows':[", "{'count':None,'on':True,},", "]}", True),
    "a quoted number in every row": ('{"rows":[', '{"count":"3","note":"in stock"},', "{}]}", True),
    "a wrong value in every row": (
        '{"rows":[',
        '{"count":"few","note":"in stock"},',
        "{}]}",
        False,
    ),
    "a string that never closes": ('{"text":"', '\\",]', "", False),
    "brackets that never close": ('{"rows":', "[ ,", "", False),
}


def scan(text: str) -> bool:
    recovery = Recovery(TURN)
    for start in range(0, len(text), CHUNK):
        recovery.feed([Text("output_text", text[start : start + CHUNK])])
    return any(isinstance(one, Call) for one in recovery.feed([Finish("stop", Usage())]))


def repair(arguments: str) -> bool:
    with suppress(Invalid):
        return bool(SCHEMA.conform(arguments))
    return False


def seconds(work: Callable[[str], bool], shape: Shape, size: int) -> float:
    start, repeated, end, expected = shape
    text = start + repeated * (size // len(repeated)) + end
    before = time.process_time()
    outcome = work(text)
    spent = time.process_time() - before
    assert outcome == expected, shape
    return spent


def best(work: Callable[[str], bool], shape: Shape, size: int) -> float:
    """The shortest of as many runs as fill a second. The first pays for fresh memory."""
    runs: list[float] = []
    while sum(runs) < 1:
        runs.append(seconds(work, shape, size))
    return min(runs)


def growth(name: str, work: Callable[[str], bool], shape: Shape) -> Figure:
    small, large = (best(work, shape, size) for size in (MB // 10, MB))
    measured = f"{small * 1000:.0f} ms, {large * 1000:.0f} ms: {large / small:.1f} times"
    return Figure(name, measured, f"at most {MOST_GROWTH} times", large <= MOST_GROWTH * small)


def main() -> None:
    figures = [growth(f"Scan: {name}", scan, shape) for name, shape in TEXTS.items()]
    figures += [growth(f"Repair: {name}", repair, shape) for name, shape in ARGUMENTS.items()]
    report(figures)


if __name__ == "__main__":
    main()
