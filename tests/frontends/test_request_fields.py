"""A field that Callwright knows is honoured or refused, unless it changes no result."""

import openai
import pytest
from support.shop import trusted
from support.tools import LAMP, SET_LAMP, user

from callwright.testing import call


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"moderation": {"model": "omni"}}, "moderation"),
        ({"prompt_cache_options": {"prewarm": True}}, "prompt_cache_options.prewarm"),
        ({"reasoning": {"mode": "pro"}}, "reasoning.mode"),
        ({"reasoning": {"experimental": {"persistent": {}}}}, "reasoning.experimental"),
        ({"text": {"verbosity": "loud"}}, "text.verbosity"),
        ({"background": True, "store": False}, "store"),
        ({"context_management": [{"type": "forget"}]}, "context_management[0].type"),
        ({"input": [{"type": "configuration_update", "tools": {"add": []}}]}, "input[0]"),
        ({"input": [{"type": "web_search_call"}]}, "input[0].type"),
        ({"input": [{"type": "function_call_output", "output": ""}]}, "input[0].call_id"),
        ({"input": [{"type": "compaction_trigger"}, user("Hi")]}, "input[0]"),
        ({"tools": [{"type": "code_interpreter"}]}, "tools[0].type"),
        (
            {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]},
            "tools[0].environment.type",
        ),
    ],
)
def test_a_field_that_cannot_be_honoured_is_named(plain, model, fields, param):
    with pytest.raises(openai.BadRequestError) as refused:
        plain.ask(**fields)

    assert (refused.value.param, model.requests) == (param, [])


def test_hints_that_change_no_result_are_accepted(plain, model):
    model.replies("Hi")

    answer = plain.ask(
        service_tier="flex",
        prompt_cache_retention="24h",
        prompt_cache_options={"mode": "implicit"},
        stream_options={"include_obfuscation": False},
        include=["web_search_call.results", "message.input_image.image_url"],
        reasoning={"mode": "standard"},
    )

    assert (answer.text, answer.service_tier) == ("Hi", "default")


def test_max_tool_calls_counts_hosted_calls_and_then_withdraws_their_tools(client, model, shop):
    find = call("mcp__shop__find", sku="a1")
    model.replies(find, [find, find], call("set_lamp", **LAMP))

    answer = client.ask(tools=[trusted(shop.url), SET_LAMP], max_tool_calls=2)

    assert answer.kinds == ["mcp_list_tools", "mcp_call", "mcp_call", "function_call"]
    assert (len(shop.calls), list(model.requests[2].tools)) == (2, ["set_lamp"])
