"""The TypeScript types that a model is given in place of JSON Schemas."""

import openai
import pytest
import tree_sitter_typescript
from hypothesis import given
from hypothesis import strategies as st
from support.tools import PROGRAMS, for_programs, tool
from tree_sitter import Language, Parser

from callwright.schema.declarations import Declarations

STRING, NUMBER, NULL = {"type": "string"}, {"type": "number"}, {"type": "null"}
TYPESCRIPT = Parser(Language(tree_sitter_typescript.language_typescript()))


def fields(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def declared(*schemas):
    types = Declarations()
    return [types.type_of(schema) for schema in schemas] + types.named_types()


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({}, "unknown"),
        ({"type": ["string", "null"]}, "string | null"),
        ({"type": "integer", "minimum": 0}, "number /* integer; minimum 0 */"),
        ({"type": "number", "description": "In\ncents */ x"}, "number /* In cents * / x */"),
        ({"type": "string", "format": "date", "default": None}, 'string /* format "date" */'),
        ({"type": "string", "not": {"const": ""}}, 'string /* not {"const":""} */'),
        ({"enum": ['a"b', 1, None]}, '"a\\"b" | 1 | null'),
        ({"const": False}, "false"),
        ({"anyOf": [STRING, NULL, STRING]}, "string | null"),
        ({"oneOf": [{"const": 1, "description": "Low"}, {"const": 2}]}, "1 /* Low */ | 2"),
        (
            {"type": "string", "anyOf": [{"maxLength": 0}, {"minLength": 3}]},
            "string /* maxLength 0 */ | string /* minLength 3 */",
        ),
        ({"items": {"enum": ["a", "b"]}}, '("a" | "b")[]'),
        ({"type": "array"}, "unknown[]"),
        ({"prefixItems": [STRING, NUMBER], "items": False}, "[string, number]"),
        ({"items": [STRING], "additionalItems": NUMBER}, "[string, ...number[]]"),
        ({"type": "object"}, "{[key: string]: unknown}"),
        (fields(), "{}"),
        ({"additionalProperties": NUMBER}, "{[key: string]: number}"),
        ({"patternProperties": {"^x": NUMBER}}, "{[key: string]: number}"),
        ({"properties": {"a-b": STRING, "no": False}}, '{"a-b"?: string; no?: never}'),
        (fields(type=STRING, enum=NUMBER), "{type: string; enum: number}"),
        ({"allOf": [fields(a=STRING), fields(b=NUMBER)]}, "{a: string} & {b: number}"),
        (
            {"properties": {"a": STRING}, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            "{a?: string} & ({a: unknown} | {b: unknown})",
        ),
        ({"$ref": "https://example.com/schema"}, "unknown"),
    ],
)
def test_a_schema_becomes_a_type(schema, expected):
    assert declared(schema) == [expected]


def test_recursion_goes_through_a_name():
    item = {"$ref": "#/$defs/menu_item"}
    menu = fields(menu=item) | {"$defs": {"menu_item": fields(items={"items": item})}}

    assert declared(menu) == ["{menu: MenuItem}", "type MenuItem = {items: MenuItem[]};"]
    assert declared(fields(next={"$ref": "#"})) == ["{next: Root}", "type Root = {next: Root};"]


@pytest.mark.parametrize("section", ["$defs", "definitions"])
def test_tools_share_a_name_only_where_it_means_the_same(section):
    def using(field, meaning):
        return fields(**{field: {"$ref": f"#/{section}/Id"}}) | {section: {"Id": meaning}}

    assert declared(using("a", STRING), using("b", STRING), using("c", NUMBER)) == [
        *("{a: Id}", "{b: Id}", "{c: Id_2}"),
        *("type Id = string;", "type Id_2 = number;"),
    ]


def test_a_definition_does_not_hide_a_built_in_type():
    schema = {"$ref": "#/$defs/Promise", "$defs": {"Promise": STRING}}

    assert declared(schema) == ["Promise_2", "type Promise_2 = string;"]


texts = st.text("aZ_1 -\"'\\*/\n\u2028é", max_size=5)
leaves = st.sampled_from([STRING, NULL, {"type": "integer"}, {}, {"$ref": "#"}]) | st.builds(
    lambda values: {"enum": values}, st.lists(texts | st.integers(), min_size=1, max_size=3)
)


def around(inner):
    several = st.lists(inner, min_size=1, max_size=3)
    keywords = {
        "description": texts,
        "pattern": texts,
        "items": inner,
        "additionalProperties": inner,
        "anyOf": several,
        "allOf": several,
        "prefixItems": several,
        "properties": st.dictionaries(texts, inner, max_size=3),
        "required": st.lists(texts, max_size=2),
    }
    return st.fixed_dictionaries({}, optional=keywords)


@given(st.recursive(leaves, around, max_leaves=8))
def test_any_schema_gives_valid_typescript(schema):
    own, *named = declared(schema)

    tree = TYPESCRIPT.parse("\n".join([f"type Own = {own};", *named]).encode()).root_node

    assert not tree.has_error
    assert tree.named_child_count == 1 + len(named)


def test_the_model_is_given_both_schemas_of_a_tool(plain, model):
    price = tool("price", id="string") | {"description": "Looks up a price."}
    price["output_schema"] = fields(total={"type": "number", "description": "In euros"})
    model.replies("Hi.")

    plain.ask(tools=[PROGRAMS, for_programs(price)])

    assert (
        model.requests[0]
        .tools["run_program"]["description"]
        .endswith(
            "// Looks up a price.\n"
            "tools.price(args: {id: string}): Promise<{total: number /* In euros */}>"
        )
    )


def nested(depth):
    return {"items": nested(depth - 1)} if depth else STRING


@pytest.mark.parametrize("place", ["parameters", "output_schema"])
@pytest.mark.parametrize(
    "odd",
    [
        *({"required": True}, {"properties": []}, {"type": 5}, {"type": [{}]}, {"enum": 1}),
        *({"anyOf": None}, {"$ref": 1}, {"description": 1}, nested(190)),
        {"$ref": "#/examples/0", "examples": [{"properties": 1}]},
    ],
)
def test_an_odd_schema_is_declared_or_refused_but_is_no_server_error(plain, model, place, odd):
    model.replies("Hi.")
    declaration = for_programs(tool("odd")) | {place: fields(value=odd), "strict": False}
    if "examples" in odd:
        declaration[place] = {"type": "object"} | odd

    try:
        assert plain.ask(tools=[PROGRAMS, declaration]).text == "Hi."
    except openai.BadRequestError as refusal:
        assert refusal.param.startswith("tools")
