"""Messages, through the `anthropic` package."""

import anthropic
import pytest
from pydantic import BaseModel
from support.chunks import delta, fragment, whole_stream
from support.http import request
from support.talks import MessagesTalk, anthropic_sdk
from support.tools import LAMP, LAMP_JSON, SET_LAMP, TOOLS, user

from callwright.testing import Chunks, HttpError, Reply, call, reasoning, refusal

DIM = call("set_lamp", **LAMP)
THINKING = {"type": "adaptive"}
PDF = {"type": "document", "source": {"type": "base64", "data": "JVBERi0xLjc="}}
LAMP_TOOL = {"name": "set_lamp", "input_schema": SET_LAMP["parameters"]}


@pytest.fixture(params=[False, True], ids=["json", "sse"])
def talk(request, server, model):
    return MessagesTalk(server.client, stream=request.param, tools=TOOLS)


@pytest.fixture
def sdk(server, model):
    return anthropic_sdk(server.client)


def text(words):
    return {"type": "text", "text": words}


def test_a_call_is_made_valid_and_its_result_goes_back(talk, model):
    talk.system = [text("Be brief."), text("Be kind.") | {"cache_control": {"type": "ephemeral"}}]
    model.replies([reasoning("Dim it."), "Wait.", call("set_lamp", room="den")], DIM, "Done.")

    assert talk.say(thinking=THINKING) == ("Wait.", "Dim it.", [("set_lamp", LAMP)], (10, 10))
    assert (talk.kinds, talk.last.stop_reason) == (["thinking", "text", "tool_use"], "tool_use")
    assert (talk.answer("lit").text, talk.last.stop_reason) == ("Done.", "end_turn")

    contents = [one["content"] for one in model.requests[2].messages]
    assert contents == ["Be brief.\n\nBe kind.", "Hello", "Wait.", "lit"]


def test_thinking_that_was_not_asked_for_comes_only_before_calls(talk, model):
    model.replies([reasoning("Dim it."), "Wait.", DIM], [reasoning("It is lit."), "Done."])

    talk.say()
    assert talk.kinds == ["text", "thinking", "tool_use"]
    talk.answer("lit")

    assert talk.kinds == ["text"]
    assert model.requests[1].messages[1]["reasoning_content"] == "Dim it."


def test_a_servers_signature_goes_back_with_its_call(talk, model):
    signature = {"google": {"thought_signature": "c2ln"}}
    model.replies(whole_stream(fragment("set_lamp", LAMP_JSON, extra_content=signature)), "Done.")

    talk.say()
    assert talk.kinds == ["redacted_thinking", "tool_use"]
    talk.answer("lit")

    assert model.requests[1].messages[1]["tool_calls"][0]["extra_content"] == signature


@pytest.mark.parametrize("choice", [{"type": "any"}, {"type": "tool", "name": "set_lamp"}])
def test_a_tool_choice_is_enforced(talk, model, choice):
    model.replies("No.", [DIM, DIM])

    said = talk.say(tool_choice=choice | {"disable_parallel_tool_use": True})

    assert (said.text, said.calls) == ("", [("set_lamp", LAMP)])


def test_an_answer_fits_its_format(sdk, model):
    class Level(BaseModel):
        level: int

    model.replies("Four.", '{"level": "4"}')

    parsed = sdk.messages.parse(
        model="m", max_tokens=99, messages=[user("Hi")], output_format=Level
    )

    assert parsed.parsed_output == Level(level=4)


@pytest.mark.parametrize("marked", [{"is_error": True}, {"status": "failed"}])
def test_a_failed_result_is_marked_and_words_may_stand_beside_it(talk, model, marked):
    model.replies(DIM, "Sorry.")
    talk.say()
    (result,) = talk.results(["no power"])[0]["content"]

    talk.say([text("Try once."), result | marked])

    contents = [one["content"] for one in model.requests[1].messages[2:]]
    assert contents == ["Error: no power", "Try once."]


def test_documents_and_search_results_are_read_as_text(talk, model):
    model.replies(DIM, "Read.")
    plain = {"type": "text", "media_type": "text/plain", "data": "Buy tea."}
    found = {"type": "search_result", "source": "wiki", "title": "Tea", "content": [text("Hot.")]}

    talk.say([{"type": "document", "title": "List", "source": plain}, found])
    talk.answer([PDF])

    question, _, result = (one["content"] for one in model.requests[1].messages)
    assert question == "[Document: List]\nBuy tea.\n[End]\n[Search result: Tea, from wiki]\nHot."
    assert result.startswith("[An attachment was left out")


def test_a_system_message_may_set_the_effort_and_last_for_one_turn(talk, model):
    model.always("Hi")
    passing = {"role": "system", "content": "It is noon.", "clear_at": "next_user_message"}
    talk.history += [user("First."), passing | {"output_config": {"effort": "low"}}]

    talk.go_on()
    talk.say("Second.")

    assert ["noon" in str(one.messages) for one in model.requests] == [True, False]
    assert model.requests[1].body["reasoning_effort"] == "low"


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (Reply("One", finish_reason="length"), ("max_tokens", None)),
        (Reply("One", finish_reason="content_filter"), ("refusal", None)),
        (refusal("One"), ("refusal", None)),
        ("One two three", ("stop_sequence", " two")),
    ],
)
def test_the_stop_reason(server, model, talk, reply, ending):
    model.always(reply)
    talk.fields.pop("tools")

    assert talk.say(stop_sequences=[" two", "four"]).text == "One"
    assert (talk.last.stop_reason, talk.last.stop_sequence) == ending


@pytest.mark.parametrize(
    ("fields", "sent"),
    [
        ({"temperature": 0.5, "top_p": 0.9, "top_k": 40, "max_tokens": 7}, None),
        ({"output_config": {"effort": "low"}}, {"reasoning_effort": "low"}),
        ({"thinking": {"type": "disabled"}}, {"reasoning_effort": "none"}),
        ({"safeguards": [], "context_management": {"edits": [{"type": "clear_thinking"}]}}, {}),
    ],
)
def test_settings_reach_the_model_and_unknown_fields_do_not(server, model, fields, sent):
    model.replies("Hi")

    MessagesTalk(server.client).say("Hi", extra_body=fields)

    always = {"model": "scripted", "messages": [user("Hi")], "stream": False, "max_tokens": 1000}
    assert model.requests[0].body == always | (fields if sent is None else sent)


def test_examples_of_a_tools_input_join_its_description(talk, model):
    model.replies("Hi")

    talk.say(tools=[LAMP_TOOL | {"description": "Dims.", "input_examples": [LAMP]}])

    description = model.requests[0].tools["set_lamp"]["description"]
    assert description == f"Dims.\nAn example of its input: {LAMP_JSON}"


@pytest.mark.parametrize(
    ("fields", "mention"),
    [
        ({"max_tokens": None}, "'max_tokens'"),
        ({"messages": []}, "'messages[0]'"),
        ({"messages": [user("Hi"), {"role": "assistant", "content": "{"}]}, "prefill"),
        ({"messages": [user([PDF])]}, "messages[0].content[0]: Only text files"),
        ({"messages": [user([{"type": "image", "source": {"type": "file"}}])]}, "no files"),
        ({"messages": [user([{"type": "tool_removal"}])]}, "'messages[0].content[0].type'"),
        ({"messages": [user([{"type": "tool_result", "tool_use_id": "a"}])]}, "messages: No"),
        ({"tools": [{"name": "f"}]}, "'tools[0].input_schema'"),
        ({"tools": [{"type": "bash_20250124", "name": "bash"}]}, "tools[0].type: "),
        ({"tools": [LAMP_TOOL | {"allowed_callers": ["code_execution"]}]}, "'code_execution'"),
        ({"tools": [{"type": "mcp_toolset", "mcp_server_name": "shop"}]}, "'mcp_servers'"),
        ({"tools": [{"type": "mcp_toolset", "mcp_server_name": "a", "tools": []}]}, "pinned"),
        ({"mcp_servers": [{"name": "shop", "url": "ftp://shop"}]}, "mcp_servers[0]"),
        ({"tools": [LAMP_TOOL], "tool_choice": {"type": "tool", "name": "f"}}, "tool_choice"),
        ({"container": {"skills": [{"skill_id": "pdf"}]}}, "container.skills: "),
        ({"context_management": {"edits": [{"type": "compact_20260112"}]}}, "edits[0]: "),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(server, model, fields, mention):
    asked = {"model": "m", "max_tokens": 9, "messages": [user("Hi")]} | fields

    status, body = request(f"{server.base_url}/messages", asked)

    assert (status, body["type"], body["error"]["type"]) == (400, "error", "invalid_request_error")
    assert (mention in body["error"]["message"], model.requests) == (True, [])


def test_faults_have_anthropics_shape_before_the_answer_and_within_it(talk, model):
    broken = Chunks(delta(content="Hal"), 0.01)
    model.replies(HttpError(429, {"error": "insufficient_quota"}), broken)

    with pytest.raises(anthropic.RateLimitError) as limited:
        talk.say()
    with pytest.raises(anthropic.APIStatusError, match="broke off") as failed:
        talk.say()

    assert limited.value.body["request_id"] == limited.value.request_id
    kinds = [one.value.body["error"]["type"] for one in (limited, failed)]
    assert kinds == ["rate_limit_error", "api_error"]


def test_models_are_listed(sdk):
    assert [(one.id, one.display_name) for one in sdk.models.list()] == [("scripted", "scripted")]
    assert sdk.models.retrieve("scripted").type == "model"


def test_a_thread_keeps_its_history_its_system_and_its_tools(talk, model):
    model.replies(DIM, "Done.")
    talk.say(system="Be brief.", thread={"type": "create"})
    thread = {"type": "continue", "previous_message_id": talk.last.id}
    talk.history, talk.fields = [], {"model": "scripted", "thread": thread}

    assert talk.answer("lit").text == "Done."

    first, second = model.requests
    assert (second.messages[:2], second.tools) == (first.messages, first.tools)
    assert second.last_message == "lit"


def test_a_message_outside_a_thread_is_not_kept(talk, model):
    model.replies("Hi")
    talk.say()

    with pytest.raises(anthropic.NotFoundError) as lost:
        talk.say(thread={"type": "continue", "previous_message_id": talk.last.id})

    assert lost.value.body["error"]["details"] == {"error_code": "thread_not_found"}
