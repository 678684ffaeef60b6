"""`callwright eval` on BFCL's real cases, which the first run downloads."""

import json
from collections import Counter

import pytest
from click.testing import CliRunner

from callwright.commands.evaluation import bfcl
from callwright.commands.evaluation.scoring import Call, Reply, judge
from callwright.commands.main import commands


@pytest.fixture(scope="module")
def cases():
    return {case.id: case for case in bfcl.load()}


def test_every_case_is_read_and_has_valid_schemas(cases):
    sizes = Counter(case.category for case in cases.values())

    assert list(sizes.values()) == [400, 200, 200, 200, 240]
    for case in cases.values():
        assert bool(case.expected) == (case.category != "irrelevance")
        for function in case.functions:
            function.schema()


@pytest.mark.parametrize(
    ("arguments", "is_right"),
    [
        ({"base": 10, "height": 5}, True),
        ({"base": 10, "height": 5, "unit": "UNITS."}, True),
        ({"base": 10, "height": 5, "unit": "feet"}, False),
        ({"base": "10", "height": 5}, False),
        ({"base": 10}, False),
    ],
)
def test_an_answer_is_judged_by_its_accepted_values(cases, arguments, is_right):
    reply = Reply([Call("calculate_triangle_area", json.dumps(arguments))])

    assert (judge(cases["simple_python_0"], reply).mistake is None) == is_right


def test_a_model_that_never_calls_is_right_only_on_irrelevance(upstream):
    model, url = upstream
    model.always("I would rather not.")

    result = CliRunner().invoke(commands, ["eval", "--upstream", url, "--sample", "10", "--json"])

    categories = json.loads(result.stdout)["categories"]
    for way in ("straight", "callwright"):
        right = {name: scores[way]["right"] for name, scores in categories.items()}
        assert right == dict.fromkeys(bfcl.CATEGORIES, 0) | {"irrelevance": 2}
