"""`@tool`: what it declares, what it accepts and what it sends back."""

import dataclasses
import enum
import functools
import json
import subprocess
import sys
import types
import typing
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Literal

import jsonschema_rs
import numpy as np
import pydantic
import pytest

from callwright import run, tool
from callwright.testing import call


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Address(typing.TypedDict):
    city: str
    floor: typing.NotRequired[int]


class Flat(Address):
    door: str


@dataclasses.dataclass
class Parcel:
    size: Size
    to: Address


class Receipt(pydantic.BaseModel):
    title: str
    price: Decimal
    due_on: date = pydantic.Field(serialization_alias="dueOn")


@dataclasses.dataclass
class Folder:
    children: "list[Folder]"


@tool
def send(parcels: list[Parcel], on: "date", speed: Literal["slow", "fast"] = "slow") -> Receipt:
    """Sends parcels.

    They leave in the evening.

    Args:
        on: The day of sending.

    Returns:
        What it costs.
    """
    return Receipt(title=speed, price=Decimal("4.10") * len(parcels), due_on=on)


def test_the_declaration_comes_from_types_and_docstring():
    parameters = send.definition["parameters"]

    assert send.definition["description"] == (
        "Sends parcels.\n\nThey leave in the evening.\nReturns: What it costs."
    )
    assert parameters["required"] == ["parcels", "on"]
    assert parameters["additionalProperties"] is False
    assert parameters["properties"]["on"] == {
        "type": "string",
        "format": "date",
        "description": "The day of sending.",
    }
    assert parameters["$defs"]["Size"] == {"enum": ["small", "large"], "type": "string"}
    assert parameters["$defs"]["Address"]["required"] == ["city"]
    assert list(send.definition["output_schema"]["properties"]) == ["title", "price", "dueOn"]


def test_arguments_arrive_as_their_types_and_the_result_fits_its_schema():
    given = {"parcels": [{"size": "large", "to": {"city": "Oslo"}}], "on": "2026-04-02"}

    arguments = send.parse(json.dumps(given))
    result = json.loads(send.format(send(**arguments)))

    parcels = [Parcel(Size.LARGE, {"city": "Oslo"})]
    assert arguments == {"parcels": parcels, "on": date(2026, 4, 2), "speed": "slow"}
    assert result == {"title": "slow", "price": "4.10", "dueOn": "2026-04-02"}
    jsonschema_rs.validate(send.definition["output_schema"], result)


@pytest.mark.parametrize(
    "docstring",
    [
        "Finds.\n\nArgs:\n    sku: The code.",
        "Finds.\n\n:param sku: The code.",
        "Finds.\n\nParameters\n----------\nsku : str\n    The code.",
    ],
)
def test_each_style_of_docstring(docstring):
    def find(sku: str): ...

    find.__doc__ = docstring
    definition = tool(find).definition

    assert definition["description"] == "Finds."
    assert definition["parameters"]["properties"]["sku"]["description"] == "The code."


def test_constraints_defaults_and_names_that_pydantic_reserves():
    @tool
    def odd(
        json: Annotated[int, pydantic.Field(ge=1, description="A count.")],
        _id,
        model_config: str = pydantic.Field("plain", max_length=9),
        *,
        schema: bool | None = None,
    ): ...

    properties = odd.definition["parameters"]["properties"]

    assert properties["json"] == {"type": "integer", "minimum": 1, "description": "A count."}
    assert properties["model_config"] == {"type": "string", "default": "plain", "maxLength": 9}
    assert odd.parse('{"json": 2, "_id": [1]}') == {
        "json": 2,
        "_id": [1],
        "model_config": "plain",
        "schema": None,
    }
    with pytest.raises(pydantic.ValidationError):
        odd.parse('{"json": 0, "_id": 1}')


@pytest.mark.parametrize(
    ("kind", "valid", "invalid"),
    [
        (Folder, {"children": [{"children": []}]}, {"children": [3]}),
        (list[Address], [{"city": "Oslo"}], [{}]),
        (Flat, {"city": "Oslo", "door": "B"}, {"door": "B"}),
        (typing.TypedDict("Found", {"class": int}), {"class": 1}, {}),
        (int | None, None, "3"),
        (dict[str, np.ndarray], {"row": [1]}, []),
    ],
)
def test_output_schemas(kind, valid, invalid):
    def read() -> kind: ...

    schema = tool(read).definition["output_schema"]

    assert jsonschema_rs.is_valid(schema, valid)
    assert not jsonschema_rs.is_valid(schema, invalid)


@pytest.mark.parametrize(
    ("result", "sent"),
    [
        ('Plain "text"', 'Plain "text"'),
        (None, "null"),
        (datetime(2026, 4, 2, 9, tzinfo=UTC), '"2026-04-02T09:00:00Z"'),
        ({"sum": Decimal("0.10"), "size": Size.SMALL}, '{"sum":"0.10","size":"small"}'),
        ({np.int64(3): np.float32(0.5), "ok": np.True_}, '{"3":0.5,"ok":true}'),
        (np.array([[1.5, np.nan]]), "[[1.5,null]]"),
        (Folder([np.arange(2)]), '{"children":[[0,1]]}'),
        (np.float64(0.25), "0.25"),
        (types.MappingProxyType({"a": range(2)}), '{"a":[0,1]}'),
        ({"a": 1}.keys(), '["a"]'),
        (np.array(["2026-04-02"], "datetime64[ns]"), '["2026-04-02T00:00:00.000000000"]'),
        ({"só": {2**70}}, '{"só":[1180591620717411303424]}'),
    ],
)
def test_results_serialise(result, sent):
    assert tool(lambda: result, name="read").format(result) == sent


def test_a_method_is_a_tool_once_it_has_its_object():
    class Shop:
        def stock(self, sku: str) -> int:
            return len(sku)

    assert tool(Shop().stock).parse('{"sku": "tea"}') == {"sku": "tea"}
    with pytest.raises(TypeError, match="needs its object"):
        run("Hello", tools=[Shop.stock])


class Desk:
    fee = 1

    def __init__(self, fee):
        self.fee = fee

    @tool(confirm=True)
    def refund(self, euros: int) -> "Desk.Sum":
        """Pays back."""
        return Desk.Sum(euros - self.fee)

    @tool(confirm=True)
    async def later(self, euros: int):
        return euros - self.fee

    @tool(confirm=True)
    @classmethod
    def above(cls, euros: int):
        return euros - cls.fee

    @classmethod
    @tool(confirm=True)
    def below(cls, euros: int):
        return euros - cls.fee

    @staticmethod
    @tool(confirm=True)
    def free(euros: int):
        return euros

    @functools.cache  # noqa: B019
    @tool(confirm=True)
    def cached(self, euros: int):
        return euros - self.fee

    @dataclasses.dataclass
    class Sum:
        euros: int


def test_a_method_is_decorated_in_its_class():
    cheap, dear = Desk(2).refund, Desk(5).refund

    assert (cheap(10), dear(10), Desk.refund(Desk(3), 10)) == tuple(map(Desk.Sum, (8, 5, 7)))
    assert cheap.definition["description"] == "Pays back."
    assert list(cheap.definition["output_schema"]["properties"]) == ["euros"]


@pytest.mark.parametrize(
    ("method", "sent"),
    [
        (Desk(2).refund, '{"euros":8}'),
        (Desk(2).later, "8"),
        (Desk.above, "9"),
        (Desk(2).below, "9"),
        (Desk(2).free, "10"),
        (Desk(2).cached, "8"),
        (functools.partial(Desk.refund, Desk(4)), '{"euros":6}'),
    ],
    ids=["plain", "async", "above", "below", "static", "wrapped", "partial"],
)
def test_each_kind_of_method_runs_and_keeps_its_confirmation(server, model, method, sent):
    asked = []
    model.replies(call(tool(method).name, euros=10), "Done.")

    run("Hi", tools=[method], client=server.client, confirm=lambda one: not asked.append(one))

    assert [one.arguments for one in asked] == [{"euros": 10}]
    assert model.requests[-1].last_message == sent


def test_a_function_may_have_a_parameter_named_cls():
    @tool
    def pupils(cls: str): ...

    assert pupils.parse('{"cls": "7b"}') == {"cls": "7b"}


def test_the_model_cannot_replace_what_a_partial_has_fixed():
    def orders(status: str, user: int):
        """Lists orders."""
        return user

    mine = tool(functools.partial(orders, user=7))

    assert (mine.name, mine.definition["description"]) == ("orders", "Lists orders.")
    assert mine(**mine.parse('{"status": "open"}')) == 7
    assert list(tool(mine).definition["parameters"]["properties"]) == ["status"]
    with pytest.raises(pydantic.ValidationError):
        mine.parse('{"status": "open", "user": 8}')


@pytest.mark.parametrize("wrap", [tool, functools.cache, functools.partial])
def test_a_wrapped_tool_keeps_its_options(wrap):
    guarded = tool(send, confirm=True, name="post")

    assert tool(wrap(guarded)).confirm
    assert tool(wrap(guarded)).definition == send.definition | {"name": "post"}


def test_what_cannot_be_a_tool_says_why():
    def spread(*names: str): ...
    def plot(points: np.ndarray): ...
    def lost(order: "Order"): ...  # noqa: F821

    for function, cause in ((spread, "`names`"), (plot, "ndarray"), (lost, "Order")):
        with pytest.raises(TypeError, match=f"{function.__name__}.*{cause}"):
            tool(function)
    with pytest.raises(ValueError, match="name="):
        tool(lambda: 1)
    with pytest.raises(TypeError, match="confirmed"):
        tool(confirmed=True)(send.function)


def test_importing_the_package_loads_nothing_heavy():
    script = "import callwright, sys; print({'openai', 'pydantic', 'aiohttp'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
