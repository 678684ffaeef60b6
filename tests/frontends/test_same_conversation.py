"""One conversation, in every protocol, is the same to the model and gives the same calls."""

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from support.talks import ChatTalk, MessagesTalk, ResponsesTalk
from support.tools import TOOLS

from callwright.testing import call, reasoning

WORDS = st.text('ab \n"\\é😀', max_size=8).map(lambda text: f"w{text}.")


def compact(name, **arguments):
    """Spaced as an SDK writes the arguments that it has parsed."""
    return call(name, json.dumps(arguments, separators=(",", ":"), ensure_ascii=False))


CALLS = st.one_of(
    st.builds(compact, st.just("save_note"), text=WORDS),
    st.builds(compact, st.just("set_lamp"), room=WORDS, level=st.integers() | st.just("4")),
)
THOUGHTS = st.lists(WORDS.map(reasoning), max_size=1)
ROUND = st.fixed_dictionaries(
    {
        "slips": st.lists(st.sampled_from([call("set_lamp"), call("dim_lights")]), max_size=1),
        "thoughts": THOUGHTS,
        "words": st.lists(WORDS, max_size=1),
        "calls": st.lists(CALLS, min_size=1, max_size=3),
        "result": WORDS,
    }
)
EXCHANGE = st.tuples(WORDS, st.lists(ROUND, max_size=2), THOUGHTS, WORDS)
SETTINGS = {
    ResponsesTalk: {"max_output_tokens": 500, "temperature": 0.5},
    ChatTalk: {"max_tokens": 500, "temperature": 0.5},
    MessagesTalk: {
        "max_tokens": 500,
        "extra_body": {"temperature": 0.5},
        "thinking": {"type": "adaptive"},
    },
}


def play(talk, model, exchanges):
    """What the client heard, and what the model was asked."""
    model.reset()
    heard = []
    for question, rounds, thoughts, answer in exchanges:
        for one in rounds:
            model.replies(*one["slips"], one["thoughts"] + one["words"] + one["calls"])
        model.replies([*thoughts, answer])
        heard.append(talk.say(question))
        for one in rounds:
            heard.append(talk.answer(*(f"{one['result']}{n}" for n in range(len(one["calls"])))))
    heard = [one._replace(usage=one.usage[1]) for one in heard]  # Only Responses sums the input.
    return heard, without_what_must_differ([one.body for one in model.requests])


def without_what_must_differ(bodies):
    for body in bodies:
        del body["stream"]
        body.pop("stream_options", None)
    ids = {}
    text = json.dumps(bodies)
    return re.sub(r"call_[0-9a-f]{24}", lambda id: ids.setdefault(id[0], f"#{len(ids)}"), text)


@settings(max_examples=30)
@given(system=st.none() | WORDS, exchanges=st.lists(EXCHANGE, min_size=1, max_size=3))
def test_a_conversation_is_the_same_in_every_protocol(server, model, system, exchanges):
    (heard, asked), *others = [
        play(
            kind(server.client, stream=stream, tools=TOOLS, system=system, **own), model, exchanges
        )
        for kind, own in SETTINGS.items()
        for stream in (False, True)
    ]

    made = [one["calls"] for _, rounds, _, _ in exchanges for one in rounds]
    assert [len(one.calls) for one in heard if one.calls] == list(map(len, made))
    assert others == [(heard, asked)] * 5
