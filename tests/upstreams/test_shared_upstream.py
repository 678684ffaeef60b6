"""Tenants share a model's server, and none can change or read what another gets from it."""

from contextlib import suppress
from itertools import takewhile

import openai
import pytest
from support.keys import holder
from support.tools import TOOLS, user

from callwright.testing import HttpError

PROVOKING = [
    "does not support tools",
    "System role not supported",
    "use max_completion_tokens",
    "max_tokens is too large",
    "Unsupported parameter: temperature",
    "tools: maximum length 1",
]
USUAL = {"tools": TOOLS, "instructions": "Be kind.", "max_output_tokens": 500, "temperature": 0.5}
FORMAT = {"format": {"type": "json_schema", "name": "any", "schema": {"type": "object"}}}


def refused(message, status=400):
    return HttpError(status, {"error": {"message": message}}, {"Retry-After": "0"})


@pytest.fixture
def tenants(start, store):
    def tenants(**settings):
        model, client = start(store=store, **settings)
        return model, holder(client, store, "a"), holder(client, store, "b")

    return tenants


@pytest.mark.parametrize("words", PROVOKING)
@pytest.mark.parametrize("place", ["effort", "input", "description"])
def test_what_a_refusal_only_quotes_holds_for_that_request(start, words, place):
    model, client = start()
    bad_effort = refused(f"Invalid reasoning_effort: '{words}'")
    model.always(lambda asked: bad_effort if "reasoning_effort" in asked.body else "Hi.")
    client.ask(**USUAL)
    provoking = {
        "effort": {"reasoning": {"effort": words}},
        "input": {"input": words},
        "description": {"tools": [TOOLS[0] | {"description": words}, TOOLS[1]]},
    }

    model.replies(refused(f"Invalid value: '{words}'"))
    with suppress(openai.BadRequestError):
        client.ask(**USUAL | provoking[place])
    client.ask(**USUAL)

    assert model.requests[-1].body == model.requests[0].body


@pytest.mark.parametrize("words", PROVOKING)
def test_a_refusal_teaches_only_its_own_tenant(tenants, words):
    model, one, other = tenants()
    model.always("Hi.")
    other.ask(**USUAL)

    model.replies(refused(words))
    one.ask(**USUAL)
    adapted = model.requests[2].body
    one.ask(**USUAL)
    assert adapted in [asked.body for asked in model.requests[3:]]

    other.ask(**USUAL)
    assert model.requests[-1].body == model.requests[0].body


def test_a_change_that_did_not_help_is_not_kept(start):
    model, client = start(stream=True)
    both = refused("Unknown field parallel_tool_calls. Known are: model, stream_options")
    model.always(lambda asked: both if "parallel_tool_calls" in asked.body else "Hi.")

    for _ in range(2):
        client.ask(**USUAL, parallel_tool_calls=False)

    assert ["stream_options" in asked.body for asked in model.requests] == [
        True,
        False,
        False,
        True,
    ]


def test_a_fault_that_one_provokes_sends_no_other_to_the_fallback(tenants):
    models = {"main": {"model": "good", "fallbacks": ["spare"]}, "spare": {"model": "weak"}}
    model, one, other = tenants(models=models)
    model.always(lambda asked: refused("Oops", 500) if "Crash" in asked.last_message else "Hi.")
    model.replies(*[refused("Oops", 500)] * 3, "Hi.")

    assert one.ask("Crash", model="main").model == "weak"
    assert other.ask(model="main").model == "good"


def shared_start(first, second):
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(str(first), str(second), strict=False))
    return "".join(one for one, _ in pairs)


@pytest.mark.parametrize(
    "overrides", [{}, {"native_tools": False}, {"system_role": False}, {"past_calls": "hermes"}]
)
@pytest.mark.parametrize("fields", [{}, {"instructions": "Secret."}, {"tools": TOOLS}])
def test_a_tenants_prompts_start_with_its_own_mark(tenants, overrides, fields):
    model, one, other = tenants(upstream={"overrides": overrides})
    model.always("Hi.")
    seen = []

    for client in (one, one, other):
        client.ask("Secret.", **fields)
        seen.append([asked.messages[0]["content"] for asked in model.requests])
        model.requests.clear()

    assert seen[0] == seen[1]
    for first, second in zip(seen[0], seen[2], strict=True):
        assert len(shared_start(first, second)) < len("[cache 0123456789")


def test_so_does_whatever_a_template_may_put_before_the_system_message(tenants):
    model, *clients = tenants(upstream={"overrides": {"format_beside_tools": True}})
    model.always("{}")
    tools = [TOOLS[0] | {"description": "Secret."}, TOOLS[1]]

    for client in clients:
        client.ask("Secret.", model="mistral-7b", tools=tools, text=FORMAT)

    first, second = (asked.body for asked in model.requests)
    assert "Secret" not in shared_start(first["tools"], second["tools"])
    assert "Secret" not in shared_start(first["messages"][1], second["messages"][1])
    assert "object" not in shared_start(first["response_format"], second["response_format"])


def test_so_does_a_compaction(tenants):
    model, *clients = tenants()
    model.always("A summary.")

    for client in clients:
        client.sdk.responses.compact(model="m", input="Secret.")

    assert "Secret" not in shared_start(*(asked.messages for asked in model.requests))


@pytest.mark.parametrize("opening", [[], [{"role": "assistant", "content": "Welcome."}]])
def test_the_mark_does_not_displace_a_templates_system_message(tenants, opening):
    model, client, _ = tenants()
    model.always("Hi.")

    client.ask([*opening, user("Hello")])

    first, *rest = model.requests[0].messages
    assert (first["role"], first["content"][:7]) == ("user", "[cache ")
    assert rest[:1] == opening


def test_without_keys_there_is_no_mark(plain, model):
    model.replies("Hi.")

    plain.ask("Hi", tools=TOOLS)

    assert model.requests[0].messages == [user("Hi")]
    assert "[cache" not in str(model.requests[0].body)
