"""The official SDK, with every response and event checked against its types on the way."""

import json

from openai.types.responses import Response

from support.wire import check_event, events_in, with_known_code

_PAYLOADS = ("text", "refusal", "arguments", "input")
TERMINAL = ("response.completed", "response.incomplete", "response.failed")


class Answer:
    """A response, with the views that tests ask for."""

    def __init__(self, fields, events=()):
        self.fields = fields
        self.events = list(events)
        self.response = Response.model_validate(with_known_code(fields))

    def __getattr__(self, name):
        return getattr(self.response, name)

    @property
    def text(self):
        return self.response.output_text

    @property
    def kinds(self):
        return [item.type for item in self.response.output]

    @property
    def items(self):
        return [item.model_dump(exclude_none=True) for item in self.response.output]

    @property
    def made(self):
        return self.of_type("function_call", "custom_tool_call")

    @property
    def calls(self):
        return [(one.name, json.loads(one.arguments)) for one in self.of_type("function_call")]

    @property
    def error_code(self):
        return self.fields["error"]["code"]

    def of_type(self, *kinds):
        return [item for item in self.response.output if item.type in kinds]

    def deltas(self, channel="output_text"):
        return [one["delta"] for one in self.events if one["type"] == f"response.{channel}.delta"]


class Client:
    def __init__(self, sdk, *, stream=False, model="scripted"):
        self.model = model
        self.sdk = sdk
        self.stream = stream

    def ask(self, input="Hello", *, model=None, **fields):
        create = self.sdk.responses.with_streaming_response.create
        with create(
            model=self.model if model is None else model, input=input, stream=self.stream, **fields
        ) as reply:
            if not self.stream:
                return Answer(reply.json())
            return answer_from(events_in(reply.read()))


def answer_from(events):
    """Checks what holds for every stream, and returns its final response."""
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert events[0]["type"] == "response.created"
    assert [event["type"] in TERMINAL for event in events].index(True) == len(events) - 1
    final = events[-1]["response"]
    added, parts, done, texts = {}, set(), [], {}
    for event in events:
        kind = event["type"]
        check_event(event)
        if kind == "response.output_item.added":
            assert event["output_index"] == len(added)
            added[event["output_index"]] = event["item"]["id"]
        elif kind == "response.output_item.done":
            assert added[event["output_index"]] == event["item"]["id"]
            done.append(event["item"])
        elif "item_id" in event:
            assert added[event["output_index"]] == event["item_id"]
            place = (event["item_id"], event.get("content_index", event.get("summary_index")))
            if kind.endswith("_part.added"):
                parts.add(place)
            assert place[1] is None or place in parts
            if kind.endswith(".delta"):
                texts[place] = texts.get(place, "") + event["delta"]
            elif whole := [event[key] for key in _PAYLOADS if key in event]:
                assert whole == [texts[place]]
    assert done == final["output"]
    assert len(done) == len(added)
    return Answer(final, events)
