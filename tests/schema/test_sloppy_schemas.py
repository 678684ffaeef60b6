"""A slip in a schema costs at most its own keyword: no other check, no other tool, no request."""

import copy
import json
from random import Random
from typing import get_args

import jsonschema
import openai
import pytest
from support.shop import trusted
from support.tools import PROGRAMS, for_programs, tool

from callwright.schema.declarations import Declarations
from callwright.schema.dialects import Dialect, in_dialect
from callwright.schema.mending import mend
from callwright.schema.validate import compile_leniently
from callwright.testing import call

TEXT, COUNT = {"type": "string"}, {"type": "integer"}
DRAFT_4 = "http://json-schema.org/draft-04/schema#"
# A schema for `x`, a value that it takes, and one that it refuses.
SLIPS = [
    ({"pattern": r"^[\w-\.]+@x$"}, "a-b.c@x", "a b@x"),
    ({"pattern": r"^[+-\d]+[^\s-_]$"}, "-1a", "1-"),
    ({"pattern": r"^{\w+}\Z"}, "{a}", "a"),
    ({"pattern": r"^\<\e\>a{,2}$"}, "<e>aa", "<e>aaa"),
    ({"pattern": r"^[^\0-\37][[:digit:]]$"}, "a1", "\t1"),
    ({"pattern": "/^[a-z]+$/i"}, "Tea", "4"),
    ({"type": "Int"}, 1, 1.5),
    ({"type": "str | None"}, None, ["a"]),
    ({"type": ["float", None, "number"]}, 1.5, "much"),
    ({"type": "List[str]", "items": "string"}, ["a"], [["a"]]),
    ({"type": "any", "minLength": "2", "description": 5, "examples": "ab"}, "ab", "a"),
    ("boolean", True, 2),
    (COUNT | {"enum": ["1", "2"]}, 1, 3),
    (TEXT | {"enum": [1, 2]}, "1", "3"),
    ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
    ({"allOf": [{"$ref": "#/properties/cents"}], "nullable": True}, None, "lots"),
    ({"type": "object", "properties": [], "required": None, "anyOf": []}, {}, 1),
    ({"properties": {"a": COUNT | {"required": True}, "b": {"required": False}}}, {"a": 1}, {}),
    ({"properties": {"a": COUNT, "required": ["a", "a"]}}, {"a": 1}, {}),
    ({"required": "a", "additionalProperties": "true"}, {"a": 1}, {}),
    ({"$schema": DRAFT_4, "minimum": 0, "exclusiveMinimum": True, "maximum": None}, 1, 0),
    ({"items": [COUNT, {"$ref": "#/properties/x/items/0"}]}, [1, 2], [1, "two"]),
    ({"dependencies": {"a": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
    ({"$ref": "#/$defs/Page[é]", "$defs": {"Page[é]": COUNT}}, 1, "one"),
    ({"$ref": "#/components/schemas/N", "definitions": {"N": COUNT}}, 1, "one"),
    ({"$ref": "#/properties/x/parts/N", "parts": {"N": {"type": "int"}}}, 1, "one"),
    ({"$id": "T0", "type": "array", "items": {"$ref": "T0"}}, [[]], [1]),
    ({"$id": "#/properties/x", "$schema": "mine"} | COUNT, 1, "one"),
]


def to(name):
    return {"$ref": f"#/properties/x/$defs/{name}"}


DEFINED = {"far": {"allOf": [to("lossy")]}, "lossy": TEXT | {"pattern": "("}, "sound": COUNT}
LOSSES = [
    ({"pattern": "(", "maxLength": 2}, "ab", "abc"),
    ({"type": "money", "minimum": 1}, 1, 0),
    ({"$ref": "https://schemas.invalid/money.json"} | COUNT, 1, "one"),
    ({"not": {"pattern": "*"}, "maxLength": 1}, "a", "ab"),
    ({"oneOf": [TEXT | {"pattern": "("}, {"const": "a"}]}, "a", []),
    ({"oneOf": [{"$ref": "#/A"}, {"$ref": "#/B"}], "maxLength": 1}, "a", "ab"),
    (
        {"patternProperties": {"(": {}}, "additionalProperties": False, "type": "object"},
        {"a": 1},
        1,
    ),
    *(
        (rule | {"$defs": DEFINED}, good, bad)
        for rule, good, bad in [
            ({"oneOf": [to("sound"), {"minimum": 5}]}, 1, 7),
            ({"not": to("sound")}, "a", 1),
            ({"if": to("sound"), "then": {"minimum": 5}}, 7, 1),
            ({"oneOf": [to("far"), {"const": "a"}]}, "a", []),
            ({"not": to("far"), "maxLength": 1}, "a", "ab"),
        ]
    ),
    ({"properties": {"a": 5, "b": COUNT}, "enum": "a"}, {"a": 1}, {"b": "one"}),
]


@pytest.fixture
def list_tools(shop):
    """Has the server list these tools, which its own SDK would not send."""

    def list_tools(tools, *, modern):
        async def intercept(inner, scope, receive, send):
            request = await receive()
            asked = json.loads(request.get("body") or "{}")
            unread = [request]

            async def again():
                return unread.pop() if unread else await receive()

            answer = {"jsonrpc": "2.0", "id": asked.get("id")}
            if asked.get("method") == "tools/list":
                caching = {"resultType": "complete", "cacheScope": "private", "ttlMs": 0}
                answer["result"] = {"tools": tools} | caching
            elif asked.get("method") == "server/discover" and not modern:
                answer["error"] = {"code": -32601, "message": "Method not found"}
            else:
                return await inner(scope, again, send)
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            return await send({"type": "http.response.body", "body": json.dumps(answer).encode()})

        shop.intercept = intercept

    return list_tools


def paying(x):
    return {"type": "object", "properties": {"x": x, "cents": COUNT}, "required": ["x", "cents"]}


def function(parameters, **settings):
    return {"type": "function", "name": "pay", "parameters": parameters, **settings}


def tries(name, good, bad):
    return call(name, x=bad, cents=1), call(name, x=good, cents="lots"), call(name, x=good, cents=1)


@pytest.mark.parametrize(("x", "good", "bad"), SLIPS)
def test_a_slip_with_one_meaning_is_mended(plain, model, x, good, bad):
    model.replies(*tries("pay", good, bad))
    declared = for_programs(function(paying(x), output_schema=paying(x)), "direct")

    assert plain.ask(tools=[PROGRAMS, declared]).calls == [("pay", {"x": good, "cents": 1})]
    assert len(model.requests) == 3
    jsonschema.Draft202012Validator.check_schema(
        model.requests[0].tools["pay"]["parameters"], format_checker=None
    )


@pytest.mark.parametrize(("x", "good", "bad"), LOSSES)
def test_another_slip_is_refused_unless_the_tool_is_lax(plain, model, x, good, bad):
    with pytest.raises(openai.BadRequestError, match="function 'pay'"):
        plain.ask(tools=[function(paying(x))])
    model.replies(*tries("pay", good, bad))

    answer = plain.ask(tools=[function(paying(x), strict=False, output_schema=paying(x))])

    assert (answer.calls, len(model.requests)) == ([("pay", {"x": good, "cents": 1})], 3)


@pytest.mark.each_mode
def test_a_format_is_mended_too(plain, model):
    schema = {"properties": {"a": "int", "b": {"pattern": "("}}, "required": None}
    model.replies('{"a":"lots"}', '{"a":"1"}')
    wanted = {"type": "json_schema", "name": "x", "schema": schema, "strict": False}

    assert plain.ask(text={"format": wanted}).text == '{"a":1}'


@pytest.mark.parametrize("modern", [False, True])
def test_one_sloppy_tool_leaves_its_server_and_its_checks(start, shop, list_tools, modern):
    model, client = start(allow_mcp=["127.0.0.1"])
    slips = [{"required": None}, {"required": "x"}, {"properties": []}, {"$schema": 7}]
    slips += [{"type": "dict"}, {"properties": {"x": "string", "y": None}}]
    tools = [{"inputSchema": one, "outputSchema": {"type": "object"} | one} for one in slips]
    tools += [{"inputSchema": one, "outputSchema": one} for one in (None, [], "{}", True)]
    tools += [{"description": ["a"], "title": 1, "icons": "a", "annotations": {"readOnlyHint": []}}]
    tools = [one | {"name": f"t{at}"} for at, one in enumerate(tools)]
    pay = paying({"pattern": r"^[\w-\.]+@x$", "minLength": []}) | {"required": None}
    list_tools([*tools, {"name": None}, 5, {"name": "pay", "inputSchema": pay}], modern=modern)
    model.replies(*tries("mcp__shop__pay", "a-b@x", "a b"), "Paid.")
    server = trusted(shop.url, allowed_callers=["direct", "programmatic"])

    answer = client.ask(tools=[PROGRAMS, server])

    assert len(answer.output[0].tools) == len(tools) + 1
    assert shop.calls == [("pay", {"x": "a-b@x", "cents": 1})]
    assert (shop.headers[-1]["mcp-protocol-version"] >= "2026") == modern


SOUND = {
    "type": "object",
    "description": "An order.",
    "properties": {
        "mail": {"type": "string", "pattern": "^.+@.+$", "maxLength": 40, "format": "email"},
        "state": {"enum": ["open", "shut"], "default": "open"},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}, "minItems": 1},
        "pair": {"type": "array", "prefixItems": [TEXT, COUNT]},
        "when": {"oneOf": [{"const": "now"}, COUNT | {"minimum": 0}]},
        "tags": {"patternProperties": {"^t": TEXT}, "additionalProperties": False},
    },
    "required": ["mail"],
    "$defs": {
        "Line": {
            "allOf": [tool("", sku="string")["parameters"]],
            "properties": {"part": {"anyOf": [{"$ref": "#/$defs/Line"}, {"type": "null"}]}},
        }
    },
}
ORDER = {"mail": "a@b.c", "lines": [{"sku": 1, "part": {"sku": None}}], "pair": ["a", "1"]}
KEYWORDS = """type properties required items prefixItems additionalItems enum const anyOf oneOf
allOf not if else $ref $id id $anchor $dynamicRef $schema $defs definitions pattern
additionalProperties unevaluatedProperties propertyNames dependencies dependentRequired nullable
dependentSchemas minimum exclusiveMinimum multipleOf maxLength description format default
patternProperties"""
JUNK = [
    *(None, True, False, 0, -1, 1.5, "", "(", "string", "#", "#/properties", "#/$defs/Line", "//["),
    *([], [None], [[]], ["a", 1], [{}], [{"$ref": "#"}], {}, {"a": None}, {"(": 1}, {"a": [1]}),
    *({"type": {}}, {"$ref": "#/required"}, {"$ref": "#"}, {"required": True}),
]


def containers(node):
    if isinstance(node, dict | list):
        yield node
        for inner in node.values() if isinstance(node, dict) else node:
            yield from containers(inner)


def damaged(random):
    """With a few slips anywhere, except in what is said of `cents`."""
    schema = json.loads(json.dumps(SOUND))
    for _ in range(random.randint(1, 4)):
        node = random.choice([one for one in containers(schema) if one])
        keys = [*node] if isinstance(node, dict) else range(len(node))
        if isinstance(node, dict) and random.random() < 0.5:
            keys = KEYWORDS.split()
        node[random.choice(keys)] = copy.deepcopy(random.choice(JUNK))
    fields = schema["properties"] if isinstance(schema["properties"], dict) else {}
    return schema | {"properties": fields | {"cents": COUNT}}


@pytest.mark.parametrize("seed", range(4))
def test_any_damaged_schema_is_mended_to_a_valid_one_that_still_checks(seed):
    random = Random(seed)
    for schema in (damaged(random) for _ in range(150)):
        compiled = compile_leniently(schema)
        source = compiled.source

        jsonschema.Draft202012Validator.check_schema(source, format_checker=None)
        assert source["properties"]["cents"] == COUNT, schema
        assert mend(source) == (source, []), schema
        assert compiled.read(json.dumps(ORDER | {"cents": "lots"})).fault, schema
        types = Declarations()
        assert types.type_of(source) + "".join(types.named_types())
        for dialect in get_args(Dialect):
            assert "cents" in in_dialect(source, dialect)["properties"], schema


@pytest.mark.each_mode
def test_damaged_schemas_fail_no_request(plain, model):
    random = Random(7)
    tools = [
        function(damaged(random), output_schema=damaged(random), name=f"t{at}", strict=False)
        for at in range(60)
    ]
    model.always("Hi.")

    assert plain.ask(tools=tools).text == "Hi."
    assert (
        plain.ask(tools=[PROGRAMS, *(for_programs(one, "direct") for one in tools)]).text == "Hi."
    )
