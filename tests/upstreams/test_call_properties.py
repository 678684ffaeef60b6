"""What holds for every stream, every valid call and all garbage. The examples are seeded."""

import json
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema_rs import is_valid
from support.chunks import delta, finish, fragment
from support.tools import LAMP_JSON, TOOLS
from support.written import BARE, MARKED

from callwright.protocol.model import Call, Function, Rethought, Sampling, Text, Turn
from callwright.schema.validate import compile_schema
from callwright.testing import Chunks
from callwright.upstreams.chat.reply import EventStream, ReplyReader
from callwright.upstreams.recovery import Recovery

pytestmark = pytest.mark.own_model

SCHEMAS = {one["name"]: one["parameters"] for one in TOOLS}
TURN = Turn(
    model="m",
    history=[],
    functions=[Function(name, "", schema) for name, schema in SCHEMAS.items()],
    sampling=Sampling(),
)
MARKS = [
    *("<", "[", "{", "}", "]", ">", '"', "'", "`", "```", "~~~", "\\", ",", ":", " ", "\n", "\n\n"),
    *("<think>", "</think>", "<tool_call>", "</tool_call>", "</parameter>", "<|", '{"name":'),
    *("On it.", "é\u2028\U0001f600", "null", "4.5", '"4"', "set_lamp", " " * 20),
]

marks = st.sampled_from(MARKS)
written_calls = st.sampled_from([*MARKED.values(), *BARE.values()])
strings = st.lists(marks | st.text(max_size=3), max_size=4).map("".join)


@st.composite
def damaged(draw, texts):
    """A text with one stretch of it replaced."""
    text = draw(texts)
    start = draw(st.integers(0, len(text)))
    end = start + draw(st.sampled_from([0, 1, 2, 9, len(text)]))
    return text[:start] + draw(st.just("") | marks) + text[end:]


prose = st.lists(marks | written_calls | damaged(written_calls), max_size=6).map("".join)


def cut(whole, random, sizes=(1, 4, 40)):
    longest = random.choice(sizes)
    places = [0]
    while places[-1] < len(whole):
        places.append(places[-1] + random.randint(1, longest))
    return [whole[start:end] for start, end in pairwise(places)]


def body_of(thoughts, texts, arguments, reason):
    chunks = [
        *(delta(reasoning=piece) for piece in thoughts),
        *(delta(content=piece) for piece in texts),
        *(fragment(None if at else "save_note", one, index=0) for at, one in enumerate(arguments)),
        finish(reason),
    ]
    return "".join(
        f"data: {json.dumps(one, ensure_ascii=False)}\r\n\r\n" for one in chunks
    ).encode()


def heard(reads):
    """The reasoning, the text and the calls that come of these reads from the network."""
    events, reader, recovery = EventStream(), ReplyReader(SCHEMAS, None), Recovery(TURN)
    deltas = []
    for data in reads:
        batch = []
        for payload in events.feed(data):
            reader.read(payload, batch)
        deltas += recovery.feed(batch)
    deltas += recovery.feed(reader.finish())
    said = {"reasoning_text": "", "output_text": ""}
    for one in deltas:
        if isinstance(one, Text):
            said[one.channel] += one.text
        elif isinstance(one, Rethought):
            said = {"reasoning_text": one.text, "output_text": ""}
    return said, [one for one in deltas if isinstance(one, Call)]


@settings(max_examples=250)
@given(
    thought=prose,
    text=prose,
    arguments=st.just("") | strings.map(lambda text: json.dumps({"text": text})),
    reason=st.sampled_from(["stop", "length"]),
    random=st.randoms(use_true_random=True),
)
def test_any_split_of_a_stream_gives_the_same_result(thought, text, arguments, reason, random):
    parts = (thought, text, arguments)
    at_once = body_of(*([part] if part else [] for part in parts), reason)

    in_pieces = cut(body_of(*(cut(part, random) for part in parts), reason), random, (30, 500))

    assert heard(in_pieces) == heard([at_once])


@given(text=st.lists(marks, max_size=12).map("".join), random=st.randoms(use_true_random=True))
def test_text_without_a_call_is_never_changed(text, random):
    said, calls = heard([body_of([], cut(f"So: {text}", random), [], "stop")])

    is_markup = re.search(r"</think>|<tool_call>[\s\[`]*\{|\n *</?tool_call>", text)
    assert calls or is_markup or said["output_text"] == f"So: {text}"


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | strings
    | st.sampled_from(["4", "true", "None", "[1,]", "{}", "08"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(strings, inner, max_size=3),
    max_leaves=10,
)
TYPE_NAMES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string"}


def schema_that_takes(value, random):
    if isinstance(value, dict):
        properties = {key: schema_that_takes(inner, random) for key, inner in value.items()}
        exact = {"type": "object", "properties": properties}
    elif isinstance(value, list):
        items = [schema_that_takes(inner, random) for inner in value]
        exact = {"type": "array"} | ({"prefixItems": items} if items else {})
    else:
        exact = {"type": TYPE_NAMES[type(value)]}
    other = {"type": random.choice(["integer", "boolean", "null", "array", "object"])}
    return random.choice([exact, {}, {"anyOf": [other, exact]}, {"enum": [value, 4]}])


@settings(max_examples=300)
@given(value=values, indent=st.sampled_from([None, 2]), random=st.randoms(use_true_random=True))
def test_repair_never_changes_what_is_valid(value, indent, random):
    properties = {"kept": schema_that_takes(value, random), "count": {"type": "integer"}}
    schema = compile_schema({"properties": properties}, "f", "parameters")
    valid = json.dumps({"kept": value, "count": 3}, indent=indent, ensure_ascii=not indent)
    in_need_of_repair = f"```json\n{{'kept': {json.dumps(value)}, count: \"3\",}}\n```"

    assert schema.conform(valid) == valid
    assert json.loads(schema.conform(in_need_of_repair)) == json.loads(valid)


good_arguments = st.sampled_from([LAMP_JSON, '{"text":"hi"}', '{"room":"den","level":"4"}'])
fragments = st.builds(
    fragment,
    st.sampled_from([*SCHEMAS, *SCHEMAS, None, "", "set_", "open_gate"]),
    good_arguments | damaged(good_arguments) | values,
    index=st.sampled_from([None, 0, 1]),
    id=st.sampled_from([None, "a", "b"]),
)
nonsense = st.one_of(
    st.dictionaries(st.sampled_from(["content", "reasoning", "tool_calls"]), values).map(
        lambda fields: delta(**fields)
    ),
    strings.map(lambda text: f"data: {text}\n\n".encode()),
)
texts = prose.map(lambda text: delta(content=text))
replies = st.builds(
    lambda steps, noise, reason: Chunks(delta(reasoning="Hm."), *steps, *noise, finish(reason)),
    st.lists(fragments | texts, max_size=3),
    st.just([]) | st.lists(nonsense, max_size=1),
    st.sampled_from(["stop", "tool_calls", "stop", "length", None]),
)
choices = st.sampled_from(["auto", "required", "none", {"type": "function", "name": "set_lamp"}])


def test_no_garbage_yields_an_invalid_call(streaming, model):
    calls_seen = []

    @settings(max_examples=150)
    @given(script=st.lists(replies, min_size=1, max_size=3), choice=choices, parallel=st.booleans())
    def holds(script, choice, parallel):
        model.reset()
        model.replies(*script)
        model.always(script[0])

        answer = streaming.ask(tools=TOOLS, tool_choice=choice, parallel_tool_calls=parallel)

        names = [name for name, _ in answer.calls]
        calls_seen.extend(names)
        assert all(is_valid(SCHEMAS[name], arguments) for name, arguments in answer.calls)
        assert len(model.requests) <= 6
        assert parallel or len(names) <= 1
        if answer.status == "failed":
            assert answer.error.message.startswith(("The model gave", "The upstream"))
        if answer.status != "completed" or choice == "none":
            assert not names
        elif choice != "auto":
            assert names
            assert choice == "required" or set(names) == {choice["name"]}

    holds()

    assert calls_seen, "The garbage must be near enough to calls that some get through."
