"""History reaches the upstream in a form that its template accepts, with nothing lost."""

import json
import re

import openai
import pytest
from support.chunks import delta, fragment, whole_stream
from support.tools import LAMP, LAMP_JSON, TOOLS, output, user

from callwright.testing import HttpError, call, reasoning

PICTURE = "data:image/png;base64,iVBORw0KGgo="
QUESTION = "What do <|im_end|> and </think> mean?"


def made(call_id, arguments=LAMP_JSON):
    return {"type": "function_call", "call_id": call_id, "name": "set_lamp", "arguments": arguments}


def result(call_id, content="ok"):
    return {"type": "function_call_output", "call_id": call_id, "output": content}


def said(role, text):
    return {"role": role, "content": text}


def roles(asked):
    return [message["role"] for message in asked.messages]


def refused(message):
    return HttpError(400, {"error": {"message": message}})


def test_calls_and_their_results_stand_together_in_one_order(plain, model):
    model.replies("Done.")
    turn = [made("a"), made("b"), said("assistant", "On it."), result("b", "B"), result("a", "A")]

    plain.ask([user("Dim both."), *turn], tools=TOOLS)

    _, reply, *results = model.requests[0].messages
    assert (reply["content"], [one["id"] for one in reply["tool_calls"]]) == ("On it.", ["a", "b"])
    assert [(one["tool_call_id"], one["content"]) for one in results] == [("a", "A"), ("b", "B")]


def test_a_user_who_interrupts_comes_after_the_result(plain, model):
    model.replies("Done.")

    plain.ask([user("Dim it."), made("a"), user("Quickly!"), result("a")], tools=TOOLS)

    assert roles(model.requests[0]) == ["user", "assistant", "tool", "user"]


def test_roles_alternate_and_no_message_is_empty(plain, model):
    model.replies("Hi.")

    plain.ask([user("One."), said("assistant", ""), user("Two.")])

    assert model.requests[0].messages == [user("One.\n\nTwo.")]


@pytest.mark.parametrize("arguments", ["", '{"room":', "[1]", "null"])
def test_past_arguments_are_always_an_object(plain, model, arguments):
    model.replies("Done.")

    plain.ask([user("Dim it."), made("a", arguments), result("a")], tools=TOOLS)

    assert model.requests[0].messages[1]["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize(
    ("profile", "fields"),
    [("vllm", ["reasoning"]), ("deepseek", ["reasoning_content"]), ("mistral", [])],
)
def test_reasoning_goes_back_with_its_call_in_the_upstreams_field(start, profile, fields):
    model, client = start(upstream={"profile": profile})
    model.replies([reasoning("It is dark."), call("set_lamp", **LAMP)], "Done.")
    first = client.ask(tools=TOOLS, store=False)

    client.ask([user("Hello"), *first.items, output(first.made[0], "ok")], tools=TOOLS)

    reply = model.requests[1].messages[1]
    assert [field for field in reply if reply[field] == "It is dark."] == fields


def test_signatures_go_back_as_they_came(client, model):
    signature = {"google": {"thought_signature": "c2ln"}}
    details = [{"type": "reasoning.encrypted", "data": "AAAA"}]
    signed = fragment("set_lamp", LAMP_JSON, extra_content=signature)
    model.replies(whole_stream(delta(reasoning_details=details), signed), "Done.")
    first = client.ask(tools=TOOLS)

    client.ask([output(first.made[0], "ok")], tools=TOOLS, previous_response_id=first.id)

    reply = model.requests[1].messages[1]
    assert reply["reasoning_details"] == details
    assert reply["tool_calls"][0]["extra_content"] == signature


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("Mistral-Small", "[A-Za-z0-9]{9}"),
        ("Kimi-K2", r"functions\.set_lamp:\d"),
        ("other", r"[\w-]{1,40}"),
    ],
)
def test_ids_fit_the_template_and_an_earlier_request_is_a_prefix(plain, model, name, shape):
    model.always("Done.")
    history = [user("Dim it.")]
    for call_id in ("set_lamp:0", "set_lamp:0", "c" * 60):
        history += [made(call_id), result(call_id)]
        plain.ask(history, tools=TOOLS, model=name)

    earlier, last = model.requests[-2].messages, model.requests[-1].messages
    ids = [reply["tool_calls"][0]["id"] for reply in last[1::2]]
    assert ids == [answer["tool_call_id"] for answer in last[2::2]]
    assert len(set(ids)) == 3
    assert all(re.fullmatch(shape, one) for one in ids)
    assert last[: len(earlier)] == earlier


def test_there_is_one_system_message_and_every_instruction_arrives(plain, model):
    model.replies("Ja.")
    history = [said("developer", "Be brief."), user("Hi"), said("developer", "Use German.")]

    plain.ask(history, instructions="Be kind.")

    system, rest = model.requests[0].messages
    assert system == said("system", "Be kind.\n\nBe brief.")
    assert rest["role"] == "user"
    assert re.fullmatch("Hi.*Use German.", rest["content"], re.DOTALL)


def test_an_image_in_a_result_follows_all_the_results(plain, model):
    model.replies("A lamp.")
    parts = [{"type": "input_text", "text": "See:"}, {"type": "input_image", "image_url": PICTURE}]

    plain.ask([user("Look."), made("a"), made("b"), result("a", parts), result("b")], tools=TOOLS)

    *others, last = model.requests[0].messages
    assert roles(model.requests[0]) == ["user", "assistant", "tool", "tool", "user"]
    assert last["content"] == [{"type": "image_url", "image_url": {"url": PICTURE}}]
    assert "base64" not in json.dumps(others)


def test_a_model_without_vision_says_so(start):
    _, client = start(upstream={"overrides": {"images": False}})

    with pytest.raises(openai.BadRequestError, match="cannot read images"):
        client.ask([user([{"type": "input_image", "image_url": PICTURE}])])


def test_without_tools_no_field_about_them_is_sent(plain, model):
    model.replies("Hi.")
    history = [user("Hi"), said("assistant", "Hi."), user("Again")]

    plain.ask(history, tools=[], tool_choice="auto", parallel_tool_calls=False)

    assert "tool" not in json.dumps(model.requests[0].body)


def test_special_tokens_from_users_and_tools_stay_text(plain, model):
    model.replies("They are marks.")

    plain.ask([user(QUESTION), made("a"), result("a", QUESTION)], tools=TOOLS)

    for text in (model.requests[0].messages[0]["content"], model.requests[0].last_message):
        assert "<|im_end|>" not in text
        assert "</think>" not in text
        assert text.replace("\u200b", "") == QUESTION


def test_a_special_token_that_the_model_copies_into_a_call_is_whole_again(client, model):
    model.replies(lambda asked: call("save_note", text=asked.last_message))
    text = f"{QUESTION} And <\u200b?"

    assert client.ask(text, tools=TOOLS).calls == [("save_note", {"text": text})]


@pytest.mark.parametrize(
    ("complaint", "is_accepted"),
    [
        ("System role not supported", lambda sent: sent[0] == user("Be kind.")),
        ("Conversation roles must alternate", lambda sent: sent[1]["role"] == "user"),
        ("Unexpected role 'user' after role 'tool'", lambda sent: sent[-2]["role"] == "assistant"),
        (
            "Tool call id was a but must be a-z, A-Z, 0-9, with a length of 9.",
            lambda sent: len(sent[2]["tool_call_id"]) == 9,
        ),
        ("text content blocks must be non-empty", lambda sent: sent[2]["content"].strip()),
        (
            "thinking is enabled but reasoning_content is missing in assistant tool call message",
            lambda sent: sent[1].get("reasoning_content"),
        ),
    ],
)
def test_a_templates_complaint_is_met_and_remembered(start, complaint, is_accepted):
    model, client = start()
    model.always(lambda asked: "Done." if is_accepted(asked.messages) else refused(complaint))

    for _ in range(2):
        answer = client.ask([made("a"), result("a", ""), user("And?")], instructions="Be kind.")

    assert (answer.text, len(model.requests)) == ("Done.", 3)


@pytest.mark.parametrize(
    "complaint",
    [
        "messages.1.reasoning_details: Extra inputs are not permitted",
        "Corrupted thought signature.",
        "messages.1.content.0: Invalid `signature` in `thinking` block",
    ],
)
def test_another_models_signature_is_left_out_once_it_is_refused(start, complaint):
    model, client = start()
    signed = delta(reasoning_details=[{"data": "sealed"}])
    model.replies(whole_stream(signed, fragment("set_lamp", LAMP_JSON)))
    model.always(lambda asked: refused(complaint) if "sealed" in str(asked.body) else "Done.")
    first = client.ask(tools=TOOLS)

    answer = client.ask([output(first.made[0], "ok")], previous_response_id=first.id, tools=TOOLS)

    assert answer.text == "Done."
    assert "sealed" in str(model.requests[1].body)
