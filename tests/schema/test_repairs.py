"""A model's habits that have one meaning are repaired at once, and the others are asked about."""

import json

import pytest
from support.shop import trusted
from support.tools import PROGRAMS, for_programs, tool

from callwright.testing import call

TEXT, COUNT = {"type": "string"}, {"type": "integer"}
ROW = {"type": "object", "properties": {"id": COUNT, "note": TEXT}, "required": ["id"]}
PARAMETERS = {
    "type": "object",
    "properties": {
        "sku": TEXT,
        "n": COUNT,
        "price": {"type": "number"},
        "day": {"type": "string", "format": "date"},
        "shelf": {"type": ["string", "null"]},
        "bin": {"anyOf": [TEXT, {"type": "null"}]},
        "size": {"type": "integer", "nullable": True},
        "state": {"enum": ["open", "shipped", "None", "2"]},
        "unit": {"enum": ["mb", "Mb"]},
        "mode": {"oneOf": [{"const": "fast"}, {"const": "slow"}]},
        "row": {"$ref": "#/$defs/Row"},
        "rows": {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/Row"}, {"type": "null"}]}},
        "either": {"anyOf": [TEXT, ROW]},
        "counts": {"type": "object", "additionalProperties": COUNT},
        "free": {"type": "object"},
        "headers": {"type": "object", "properties": {}},
        "pair": {"prefixItems": [{"type": "number"}, COUNT], "items": ROW},
    },
    "$defs": {"Row": ROW},
}
FIND = {"type": "function", "name": "find", "parameters": PARAMETERS}
STOCK = tool("stock", sku="string")
STOCK["parameters"]["properties"]["n"] = COUNT


def in_tags(name, **values):
    tags = "".join(f"<parameter={key}>\n{one}\n</parameter>" for key, one in values.items())
    return f"<tool_call><function={name}>{tags}</function></tool_call>"


def sent(answer):
    return [made.arguments for made in answer.made]


@pytest.mark.parametrize("strict", [None, False])
@pytest.mark.parametrize(
    ("written", "repaired"),
    [
        ('{"n":"3"}', '{"n":3}'),
        ('{"n":3000.0,"price":2.0}', '{"n":3000,"price":2.0}'),
        ('{"n":1e3,"size":"4.0"}', '{"n":1000,"size":4}'),
        ('{"n":9007199254740993.0}', '{"n":9007199254740993}'),
        ('{"rows":[{"id":-7.0}],"counts":{"a":1.0}}', '{"rows":[{"id":-7}],"counts":{"a":1}}'),
        ('{"pair":[1.0,2.0,{"id":3.0}]}', '{"pair":[1.0,2,{"id":3}]}'),
        ('{"headers": {"Accept": "a:b"}}', None),
        ('{"sku": "\\u003a\\u003c", "n": 18446744073709551617}', None),
        ('{"n":1,"n":1}', '{"n":1}'),
        ('{"sku":"A1","n":null,"state":null,"mode":null,"row":null}', '{"sku":"A1"}'),
        ('{"n":"","row":"null","sku":""}', '{"sku":""}'),
        ('{"shelf":null,"size":null,"n":null}', '{"shelf":null,"size":null}'),
        ('{"rows":[{"id":1,"note":null},null]}', '{"rows":[{"id":1},null]}'),
        ('{"sku":1.10,"shelf":1e3,"bin":7}', '{"sku":"1.10","shelf":"1e3","bin":"7"}'),
        ('{"sku":{"a": [1.50, "é"]}}', '{"sku":"{\\"a\\": [1.50, \\"é\\"]}"}'),
        ("{'sku': 2.50, 'bin': True,}", '{"sku":"2.50","bin":"true"}'),
        ('{"row":"{\\"id\\":1,\\"note\\":0.10}"}', '{"row":{"id":1,"note":"0.10"}}'),
        ('{"either":{"id":"1"}}', '{"either":{"id":1}}'),
        ('{"state":"Shipped","mode":"FAST"}', '{"state":"shipped","mode":"fast"}'),
        ('{"state":2}', '{"state":"2"}'),
        ('{"arguments":{"state":"open"}}', '{"state":"open"}'),
        ('{"parameters":"{\\"n\\":\\"3\\"}"}', '{"n":3}'),
        ('{"name":"find","arguments":{"sku":1.0}}', '{"sku":"1.0"}'),
        ('{"find":{"args":{}}}', "{}"),
        ('{"free": {"any": 1.0}, "shelf": "null"}', '{"free": {"any": 1.0}, "shelf": "null"}'),
    ],
)
def test_a_habit_with_one_meaning_costs_no_request(plain, model, written, repaired, strict):
    model.replies(call("find", written))

    assert sent(plain.ask(tools=[FIND | {"strict": strict}])) == [repaired or written]


@pytest.mark.parametrize("strict", [None, False])
@pytest.mark.parametrize(
    ("written", "mention"),
    [
        ('{"n":"rm","n":1}', "two values"),
        ('{"free":{"a":1,"\\u0061":true}}', "two values"),
        ('{"n":2,"n":1,"sku":"\\u003A"}', "two values"),
        ('{"rows":[null,{"id":1},{"id":1,"of":2}]}', "'rows[2].of' is not a key"),
        ('{"price":1e999}', "out of range"),
        ('{"unit":"MB"}', "unit"),
        ('{"state":"opened"}', "state"),
        ('{"sku":["A1","B2"]}', "sku"),
        ('{"either":{"note":"x"}}', "either"),
        ('{"row":{"id":null}}', "id"),
        ('{"counts":{"a":null}}', "counts.a"),
        ('{"sk":"A1"}', "'sk' is not a key"),
        ('{"rows":[{"id":1,"notes":"x"}]}', "'rows[0].notes' is not a key"),
        ('{"arguments":{"n":1},"sku":"A1"}', "'arguments' is not a key"),
    ],
)
def test_what_has_no_one_meaning_is_asked_about(plain, model, written, mention, strict):
    model.replies(call("find", written), call("find", n=1))

    assert plain.ask(tools=[FIND | {"strict": strict}]).calls == [("find", {"n": 1})]
    assert mention in model.requests[1].last_message


@pytest.mark.parametrize(
    ("values", "meant"),
    [
        ({"shelf": "null", "bin": "None"}, {"shelf": None, "bin": None}),
        ({"sku": "null", "n": "null", "size": "null"}, {"size": None}),
        ({"n": "", "day": "", "row": "", "state": "", "sku": ""}, {"sku": ""}),
        ({"state": "None", "sku": "None", "shelf": "nullable"}, None),
        ({"sku": "1.10", "n": "3.0"}, {"sku": "1.10", "n": 3}),
        ({"arguments": '{"n": 3}'}, {"n": 3}),
    ],
)
def test_values_between_tags_mean_what_the_schema_allows(plain, model, values, meant):
    model.replies(in_tags("find", **values))

    assert plain.ask(tools=[FIND]).calls == [("find", meant or values)]


def test_a_required_string_between_tags_may_be_the_word_null(plain, model):
    model.replies(in_tags("stock", sku="null"))

    assert plain.ask(tools=[STOCK]).calls == [("stock", {"sku": "null"})]


@pytest.mark.parametrize(
    "parameters",
    [
        {"type": "object"},
        {"properties": {"input": {"type": "object"}}},
        {"properties": {}, "additionalProperties": True},
        {"properties": {}, "patternProperties": {"^in": {}}},
        {"allOf": [{"properties": {"a": {}}}, {"required": ["input"]}]},
    ],
)
def test_a_key_that_the_schema_speaks_of_passes_as_it_is(plain, model, parameters):
    model.replies(call("find", '{"input": {"a": 1}}'))

    assert sent(plain.ask(tools=[FIND | {"parameters": parameters}])) == ['{"input": {"a": 1}}']


def test_a_stray_key_goes_out_if_the_model_insists(client, model):
    model.always(call("stock", sku="A1", depot="east"))

    assert client.ask(tools=[STOCK]).calls == [("stock", {"sku": "A1", "depot": "east"})]
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("written", "last"),
    [
        ('{"sk": "A1"}', ['{"sk": "A1"}']),
        ('{"sku":null,"n":"3"}', ['{"sku":null,"n":3}']),
        ('["A1"]', []),
        ('{"sku":', []),
    ],
)
def test_a_lax_tool_gets_the_last_object_when_the_tries_run_out(client, model, written, last):
    model.always(call("stock", written))

    assert sent(client.ask(tools=[STOCK | {"strict": False}])) == last
    assert len(model.requests) == 6


def test_a_programs_call_of_a_lax_tool_is_checked(plain, model):
    model.replies(call("run_program", code="await tools.stock({sk: 'A1'})"), "Sorry.")

    answer = plain.ask(tools=[PROGRAMS, for_programs(STOCK | {"strict": False})])

    assert not answer.made
    assert '"sku" is a required property' in model.requests[1].last_message


def test_formatted_text_is_repaired_alike(client, model):
    model.replies('{"n":2.0,"sku":7,"state":"Open","row":null,"more":1}')

    answer = client.ask(text={"format": {"type": "json_schema", "name": "x", "schema": PARAMETERS}})

    assert answer.text == '{"n":2,"sku":"7","state":"open","more":1}'


def in_namespace(name, *tools):
    return {"type": "namespace", "name": name, "description": "", "tools": list(tools)}


NAMED = [
    *(tool("stock"), tool("get_price"), tool("Item"), tool("item")),
    in_namespace("home", tool("lock"), tool("status")),
    in_namespace("barn", tool("status")),
]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((one, "stock") for one in ("Stock", "tools.stock", "functions.stock:0", "stock()")),
        *((one, "stock") for one in ("default_api:stock", " `stock` ", "functions/STOCK<|end|>")),
        *((one, "get_price") for one in ("getPrice", "get-price", "get price")),
        *((one, "lock") for one in ("lock", "home.lock", "tools.home.lock", "home_lock")),
        *((one, None) for one in ("stock(sku='A1')", 'stock\n{"sku": "A1"}', "stock(7)")),
        ("barn.status", "status"),
        ("tools.Item", "Item"),
        *((one, None) for one in ("status", "ITEM", "stocks", "barn.lock", "price", "tools.")),
    ],
)
def test_a_name_is_mended_only_if_it_has_one_reading(plain, model, written, meant):
    model.replies(call(written), "I cannot.")

    assert [made.name for made in plain.ask(tools=NAMED).made] == ([meant] if meant else [])


@pytest.mark.parametrize("written", ["ship", "shop.ship", "shop__ship", "mcp_shop_ship"])
def test_an_mcp_tool_is_found_without_its_prefix(plain, model, shop, written):
    model.replies(call(written, order=7.0), "Done.")

    plain.ask(tools=[trusted(shop.url)])

    assert json.dumps(shop.calls) == '[["ship", {"order": 7}]]'


@pytest.mark.parametrize("written", ["Ship", "tools.ship", "mcp__shop__Ship"])
def test_a_name_is_mended_in_a_call_written_as_text(client, model, shop, written):
    model.replies(f'<tool_call>{{"name":"{written}","arguments":{{"order":7}}}}</tool_call>', "Ok.")

    assert client.ask(tools=[trusted(shop.url)]).text == "Ok."
    assert shop.calls == [("ship", {"order": 7})]
