"""The upstream gets a schema that it can take, and the reply is held to the one as written."""

import json
import re

import openai
import pytest
from support.tools import LAMP, TOOLS, output, tool

from callwright.testing import HttpError, Reply, call

CODE = tool("f", code={"type": "string", "pattern": "\\d{3}"})
NO_GRAMMAR = HttpError(400, {"error": {"message": "Failed to compile grammar: unknown escape"}})
PET = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
    "required": ["name", "age"],
}
AS_PET = {"format": {"type": "json_schema", "name": "pet", "schema": PET}}
SUMS = 'start: NUMBER ("+" NUMBER)*\nNUMBER: /[0-9]+/'


def function(parameters):
    return {"type": "function", "name": "f", "parameters": parameters}


def custom(syntax, definition):
    grammar = {"type": "grammar", "syntax": syntax, "definition": definition}
    return {"type": "custom", "name": "add", "format": grammar}


def sent_schema(asked):
    return asked.tools["f"]["parameters"]


@pytest.fixture
def sent_loosely(start):
    """What an upstream that takes only plain schemas is sent for these parameters."""
    model, client = start(upstream={"profile": "ollama"})
    model.always("Hi.")

    def send(parameters):
        client.ask(tools=[function(parameters)])
        return sent_schema(model.requests[-1])

    return send


@pytest.mark.parametrize(
    "refusal",
    [
        NO_GRAMMAR,
        HttpError(
            400, [{"error": {"message": "tools[0].parameters.properties[a].items: missing"}}]
        ),
    ],
)
def test_a_refused_schema_is_sent_looser_and_checked_here(client, model, refusal):
    model.replies(refusal, call("f", code="no"), call("f", code="no-123"))

    assert client.ask(tools=[CODE]).calls == [("f", {"code": "no-123"})]
    loose = sent_schema(model.requests[1])["properties"]["code"]
    assert loose == {"type": "string", "description": "(pattern: \\d{3})"}


def test_one_refused_schema_does_not_loosen_the_next(plain, model):
    model.replies(NO_GRAMMAR, "Hi.", "Hi.")

    plain.ask(tools=[CODE])
    plain.ask(tools=[CODE])

    assert sent_schema(model.requests[2]) == CODE["parameters"]


def test_properties_named_like_keywords_reach_the_model(sent_loosely):
    names = ["title", "type", "pattern", "$ref", "properties", "allOf", "default"]
    parameters = tool("f", **dict.fromkeys(names, "string"))["parameters"]

    assert sent_loosely(parameters | {"title": "F"}) == parameters


def test_a_loose_schema_keeps_what_the_model_needs(sent_loosely):
    properties = {
        "pet": {"allOf": [{"$ref": "#/$defs/Pet"}, {"required": ["kind"]}]},
        "mode": {"oneOf": [{"const": "on"}, {"type": "integer", "minimum": 1}]},
        "list": {"type": "array"},
        "any": True,
    }

    assert sent_loosely({"properties": properties, "$defs": {"Pet": PET}})["properties"] == {
        "pet": PET | {"required": ["kind", "name", "age"]},
        "mode": {"anyOf": [{"enum": ["on"]}, {"type": "integer", "description": "(minimum: 1)"}]},
        "list": {"type": "array", "items": {}},
        "any": {},
    }


@pytest.mark.parametrize("width", [1, 3])
def test_references_are_never_inlined_without_end(sent_loosely, width):
    def level(number):
        following = {"$ref": f"#/$defs/{(number + 1) % 300}"}
        return {"type": "object", "properties": dict.fromkeys("abc"[:width], following)}

    definitions = {str(number): level(number) for number in range(300)}

    sent = json.dumps(sent_loosely({"$ref": "#/$defs/0", "$defs": definitions}))

    assert "$ref" not in sent
    assert len(sent) < 20_000


@pytest.mark.parametrize("parameters", [None, {}, {"type": "object"}])
def test_a_function_without_parameters_still_takes_an_object(plain, model, parameters):
    model.replies("Hi.")

    plain.ask(tools=[function(parameters)])

    assert sent_schema(model.requests[0]) == {"type": "object", "properties": {}}


@pytest.mark.parametrize(
    ("schema", "place"),
    [
        ({"type": "text"}, ".properties.x.type"),
        ({"type": "string", "pattern": "("}, ".properties.x.pattern"),
        ({"$ref": "#/$defs/Gone"}, ""),
    ],
)
def test_an_invalid_schema_is_refused_with_its_tool_and_place(plain, schema, place):
    with pytest.raises(openai.BadRequestError, match="function 'f'") as raised:
        plain.ask(tools=[*TOOLS, tool("f", x=schema)])

    assert raised.value.param == f"tools[2].parameters{place}"


def test_names_are_distinct_and_legal_upstream_and_original_for_the_client(plain, model):
    def namespace(name):
        return {"type": "namespace", "name": name, "description": "", "tools": [tool("status")]}

    tools = [namespace("home"), namespace("barn"), tool("door.v2/open"), tool("x" * 90)]
    model.replies(lambda asked: [call(name) for name in asked.tools], "Done.")
    first = plain.ask(tools=tools)

    plain.ask([output(one, "ok") for one in first.made], tools=tools, previous_response_id=first.id)

    names = list(model.requests[0].tools)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)
    assert [one["function"]["name"] for one in model.requests[1].messages[1]["tool_calls"]] == names
    assert [(one.namespace, one.name) for one in first.made] == [
        ("home", "status"),
        ("barn", "status"),
        (None, "door.v2/open"),
        (None, "x" * 90),
    ]


def test_text_is_repaired_to_its_format(client, model):
    model.replies('```json\n{"name": "Rex", "age": "3",}\n```')

    assert client.ask(text=AS_PET).text == '{"name":"Rex","age":3}'
    assert model.requests[0].body["response_format"]["json_schema"]["schema"] == PET


@pytest.mark.parametrize("text", [AS_PET, {"format": {"type": "json_object"}}])
@pytest.mark.parametrize("bad", ["Rex is 3.", "[3]", '{"name":"Rex"', ""])
def test_text_that_misses_its_format_is_asked_for_again_unseen(client, model, text, bad):
    model.replies(bad, '{"name":"Rex","age":3}')

    assert client.ask(text=text).text == '{"name":"Rex","age":3}'


def test_text_that_never_fits_fails(client, model):
    model.always('{"name":"Rex"}')

    answer = client.ask(text=AS_PET)

    assert (answer.status, answer.output) == ("failed", [])
    assert "age" in answer.error.message


def test_formatted_text_that_was_cut_off_is_incomplete(client, model):
    model.replies(Reply('{"name":"Re', finish_reason="length"))

    assert client.ask(text=AS_PET).status == "incomplete"


def test_a_format_does_not_keep_the_model_from_calling(client, model):
    model.replies(["Let me see.", call("set_lamp", **LAMP)])

    assert client.ask(tools=TOOLS, text=AS_PET).kinds == ["function_call"]
    assert "response_format" not in model.requests[0].body


@pytest.mark.parametrize("declared", [custom("lark", SUMS), custom("regex", r"\d+(\+\d+)*")])
@pytest.mark.parametrize("bad", ["1+", "1+2 please", ""])
def test_a_custom_tools_input_is_held_to_its_grammar(plain, model, declared, bad):
    model.replies(call("add", input=bad), call("add", input="1+2"))

    assert [made.input for made in plain.ask(tools=[declared]).made] == ["1+2"]
    assert "grammar" in model.requests[1].last_message


@pytest.mark.parametrize("declared", [custom("lark", "start: missing"), custom("regex", "(")])
def test_an_invalid_grammar_is_refused(plain, declared):
    with pytest.raises(openai.BadRequestError, match="Invalid grammar for tool 'add'"):
        plain.ask(tools=[declared])
