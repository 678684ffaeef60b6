"""Faults that recur in bridges from Messages to a Chat Completions server."""

import json
from urllib.request import Request, urlopen

import anthropic
import openai
import pytest
from support.chunks import DONE, delta, finish, fragment, whole_stream
from support.talks import ChatTalk, MessagesTalk
from support.tools import LAMP, LAMP_JSON, LAMP_TAG, SAVE_NOTE, SET_LAMP, TOOLS, user

from callwright.testing import Chunks, HttpError, call, reasoning

DIM = call("set_lamp", **LAMP)
THINKING = {"type": "enabled", "budget_tokens": 1024}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
WINDOW = "This model's maximum context length is 8192 tokens."
LLAMACPP = {"type": "exceed_context_size_error", "n_prompt_tokens": 9000, "n_ctx": 8192}
OVERFLOWS = [
    {"message": "the request exceeds the available context size, try increasing it"} | LLAMACPP,
    {"message": "request (9000 tokens) exceeds the available context size (8192 tokens)"},
    {"message": f"{WINDOW} However, your messages resulted in 9,000 tokens."},
    {"message": "prompt is too long: 9000 tokens > 8192 maximum"},
]


@pytest.fixture(params=[False, True], ids=["json", "sse"])
def talk(request, server, model):
    return MessagesTalk(server.client, stream=request.param, tools=TOOLS)


@pytest.fixture
def streamed(server, model):
    return MessagesTalk(server.client, stream=True, tools=TOOLS, thinking=THINKING)


def test_a_system_message_in_the_history_stays_in_its_place(talk, model):
    model.replies("Hi")
    talk.history += [user("Hello"), {"role": "system", "content": "It is noon."}]

    talk.go_on(system="Be brief.")

    system, question = model.requests[0].messages
    assert system["content"] == "Be brief."
    assert question == user("Hello\n\n[Instructions from the developer]\n\nIt is noon.")


def test_the_attribution_line_is_left_out_of_the_prompt(talk, model):
    model.always("Hi")
    line = "x-anthropic-billing-header: cc_version=2.1.358.81b; cc_entrypoint=sdk-cli;"

    talk.say(system=[{"type": "text", "text": one} for one in (line, "Be brief.")])
    talk.say(system=f"{line}\nBe brief.")

    assert [one.messages[0]["content"] for one in model.requests] == ["Be brief."] * 2


@pytest.mark.parametrize("said", OVERFLOWS)
def test_an_overflow_has_the_words_on_which_clients_compact(server, talk, model, said):
    model.always(HttpError(400, {"error": said}))

    with pytest.raises(anthropic.BadRequestError) as in_messages:
        talk.say()
    with pytest.raises(openai.BadRequestError) as in_chat:
        ChatTalk(server.client, stream=talk.stream).say()

    message = in_messages.value.body["error"]["message"]
    assert message.startswith("prompt is too long: 9000 tokens > 8192 maximum")
    assert in_chat.value.body["message"].startswith(WINDOW)
    assert (in_chat.value.code, in_chat.value.param) == ("context_length_exceeded", "messages")


def test_an_overflow_without_figures_has_those_words_too(server, talk, model):
    model.always(HttpError(500, {"error": "Context size has been exceeded."}))

    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        talk.say()
    with pytest.raises(openai.BadRequestError, match="maximum context length"):
        ChatTalk(server.client).say()


def test_a_token_limit_that_does_not_fit_beside_the_prompt_is_lowered(talk, model):
    refusal = f"{WINDOW} However, you requested 17000 tokens (1000 in the messages, 16000 output)."
    model.replies(HttpError(400, {"error": refusal}), "Hi")

    assert talk.say(max_tokens=16000).text == "Hi"
    assert 4000 < model.requests[1].body["max_tokens"] <= 7192


def test_a_call_in_the_text_becomes_a_tool_use(talk, model):
    model.replies(LAMP_TAG)

    assert talk.say().calls == [("set_lamp", LAMP)]
    assert (talk.kinds, talk.last.stop_reason) == (["tool_use"], "tool_use")


def test_interleaved_deltas_each_land_in_their_own_block(streamed, model):
    model.replies(
        whole_stream(
            delta(reasoning_content="Both."),
            fragment("set_lamp", LAMP_JSON[:9], index=0),
            delta(content="On it."),
            fragment("save_note", '{"text":"a"}', index=1),
            fragment(None, LAMP_JSON[9:], index=0),
        )
    )

    said = streamed.say()

    assert said[:3] == ("On it.", "Both.", [("set_lamp", LAMP), ("save_note", {"text": "a"})])


def test_a_blocks_first_delta_is_kept_and_a_stream_matches_the_whole_reply(server, streamed, model):
    model.always(whole_stream(delta(reasoning_content="Hm", content="Hi"), delta(content=" you")))
    whole = MessagesTalk(server.client, tools=TOOLS, thinking=THINKING)

    assert streamed.say()[:2] == whole.say()[:2] == ("Hi you", "Hm")
    assert streamed.history == whole.history


def test_no_empty_text_block_opens_a_stream(streamed, model):
    blank = delta(role="assistant", content=""), delta(content="\n")
    model.replies(whole_stream(*blank, fragment("set_lamp", LAMP_JSON)))

    streamed.say()

    assert streamed.kinds == ["tool_use"]


def test_usage_is_reported_with_the_cached_tokens(server, talk, model):
    cached = {"prompt_tokens_details": {"cached_tokens": 60}}
    usage = {"prompt_tokens": 100, "completion_tokens": 5} | cached
    model.always(Chunks(delta(content="Hi"), finish(usage=usage), DONE))
    chat = ChatTalk(server.client, stream=talk.stream)

    assert (talk.say().usage, talk.last.usage.cache_read_input_tokens) == ((40, 5), 60)
    assert (chat.say().usage, chat.last.usage.prompt_tokens_details.cached_tokens) == ((100, 5), 60)


def test_the_count_of_tokens_is_that_of_the_whole_prompt(start):
    counted = []

    def tokenize(chat):
        counted.append(chat)
        return {"count": 321}

    listing = {"data": [{"id": "scripted", "owned_by": "vllm"}]}
    model, client = start(metadata={"/v1/models": listing, "/tokenize": tokenize})
    model.replies("Hi")
    talk = MessagesTalk(client.sdk, tools=TOOLS)
    talk.say(system="Be brief.")

    count = talk.sdk.messages.count_tokens(
        messages=[user("Hello")], system="Be brief.", **talk.fields
    )

    assert count.input_tokens == 321
    assert counted == [{key: model.requests[0].body[key] for key in ("model", "messages", "tools")}]


@pytest.mark.parametrize(("sees", "shown"), [(True, "base64,AAAA"), (False, "image was left out")])
def test_an_image_in_a_result_reaches_the_model_or_it_is_told(start, sees, shown):
    model, client = start(upstream={"overrides": {"images": sees}})
    model.replies(DIM, "Seen.")
    talk = MessagesTalk(client.sdk, tools=TOOLS)
    talk.say()

    talk.answer([IMAGE])

    assert shown in model.requests[1].last_message


@pytest.mark.parametrize(("display", "shown"), [("summarized", "Dim it."), ("omitted", "")])
def test_thinking_goes_back_with_the_result_of_its_call(talk, model, display, shown):
    model.replies([reasoning("Dim it."), DIM], "Done.")

    assert talk.say(thinking=THINKING | {"display": display}).thought == shown
    talk.answer("lit")

    assert model.requests[1].messages[1]["reasoning_content"] == "Dim it."


def test_a_deferred_tool_is_hidden_until_a_result_refers_to_it(server, model):
    model.replies(DIM, call("save_note", text="lamp"), DIM)
    talk = MessagesTalk(server.client, tools=[SAVE_NOTE, SET_LAMP | {"defer_loading": True}])
    talk.say()

    said = talk.answer([{"type": "tool_reference", "tool_name": "set_lamp"}])

    assert said.calls == [("set_lamp", LAMP)]
    assert "not loaded" in model.requests[1].last_message
    offered = [list(one.tools) for one in model.requests]
    assert offered == [["save_note"], ["save_note"], ["save_note", "set_lamp"]]
    assert "defer_loading" not in json.dumps([one.body for one in model.requests])


def test_web_search_is_said_to_be_unavailable(talk, model):
    model.replies("I cannot.")
    search = {"type": "web_search_20250305", "name": "web_search", "max_uses": 8}

    assert talk.say(tools=[search]).text == "I cannot."
    assert model.requests[0].messages[0]["content"] == "You cannot search the web."
    with pytest.raises(anthropic.BadRequestError, match=r"not support .*web_search"):
        talk.say(tools=[search], tool_choice={"type": "tool", "name": "web_search"})


@pytest.mark.parametrize(
    ("path", "sign"), [("messages", b"event: ping"), ("chat/completions", b'"delta":{}')]
)
def test_a_model_that_is_still_reading_gets_the_client_headers_and_pings(start, path, sign):
    model, client = start(keep_alive_seconds=0.01)
    model.replies(Chunks(600))
    asked = {"model": "m", "max_tokens": 9, "messages": [user("Hi")], "stream": True}

    with urlopen(Request(f"{client.sdk.base_url}{path}", json.dumps(asked).encode())) as reply:
        signs = (line for line in reply if sign in line)

        assert next(signs) == next(signs)
