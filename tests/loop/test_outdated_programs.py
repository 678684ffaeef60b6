"""Programs that were paused in the first edition, when `false` and `42` reached them as text."""

import json
from unittest.mock import patch

import pytest
from support.shop import declared, trusted
from support.tools import PROGRAMS, SAVE_NOTE, for_programs, output, tool, user

from callwright.testing import program

TOOLS = [PROGRAMS, for_programs(tool("get")), for_programs(SAVE_NOTE)]


def first_edition(client, tools):
    with patch("callwright.loop.programs._EDITION", 1):
        return client.ask(tools=tools, store=False)


def resume_after_a_note(client, model, code, result, note):
    """The history of a program that read `result`, and then saved `note`."""
    model.replies(program(code), "Done.")
    first = first_edition(client, TOOLS)
    call_id = f"{first.output[0].call_id}_1"
    saved = {"type": "function_call", "name": "save_note", "arguments": json.dumps({"text": note})}
    history = [user("Hello"), *first.items, output(first.made[0], result)]
    history += [saved | {"call_id": call_id}]
    history += [{"type": "function_call_output", "call_id": call_id, "output": "saved"}]
    return client.ask(history, tools=TOOLS, store=False)


@pytest.mark.parametrize(
    ("code", "result", "note"),
    [
        ("if (await tools.get()) await tools.save_note({text: 'banned'})", "false", "banned"),
        ("await tools.save_note({text: `${1 + await tools.get()}`})", "42", "142"),
        ("await tools.save_note({text: `${(await tools.get()).n}`})", "n=1", "undefined"),
        ("await (await tools.get() ? tools.save_note({text: 'a'}) : tools.get())", "None", "a"),
    ],
)
def test_one_that_acted_on_a_misread_value_ends_and_lists_its_calls(
    plain, model, code, result, note
):
    answer = resume_after_a_note(plain, model, code, result, note)

    assert (answer.kinds, answer.output[0].status) == (["program_output", "message"], "incomplete")
    assert f'save_note({{"text": "{note}"}})' in answer.output[0].result


def test_one_that_had_not_acted_yet_goes_on_with_the_right_value(plain, model):
    code = "const n = await tools.get(); await tools.save_note({text: 'a'}); return n + 1"

    assert resume_after_a_note(plain, model, code, "42", "a").output[0].result == "43"


@pytest.mark.parametrize(
    ("recorded", "expected"),
    [
        ('{"result":false}', "completed"),
        ('{"result":{"n":1}}', "completed"),
        ('{"result":null}', "incomplete"),
        ('{"n":1}\n{"n":2}', "incomplete"),
    ],
)
def test_mcp_results_as_that_edition_recorded_them(plain, model, shop, recorded, expected):
    wrapper = {"type": "object", "properties": {"result": {}}, "required": ["result"]}
    shop.tools = [declared("find", output=wrapper)]
    tools = [*TOOLS, for_programs(trusted(shop.url))]
    code = "const r = await tools.mcp__shop__find(); await tools.get(); return [r.result]"
    model.replies(program(code), "Done.")
    first = first_edition(plain, tools)
    items = [
        one | {"output": recorded} if one["type"] == "mcp_call" else one for one in first.items
    ]

    answer = plain.ask([user("Hello"), *items, output(first.made[0], "ok")], tools=tools)

    assert answer.of_type("program_output")[0].status == expected
