"""Chat Completions, through the `openai` package."""

import base64
import json

import openai
import pytest
from pydantic import BaseModel
from support.chunks import delta, finish, fragment, whole_stream
from support.http import request
from support.keys import holder
from support.talks import ChatTalk
from support.tools import LAMP, LAMP_JSON, SET_LAMP, TOOLS, user

from callwright.testing import Chunks, HttpError, Reply, call, reasoning, refusal

DIM = call("set_lamp", **LAMP)
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA", "detail": "low"}}
SOUND = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
BROKEN_FORMAT = {"type": "json_schema", "json_schema": {"schema": {"$ref": "#/a"}}}
DIGITS = {"type": "grammar", "grammar": {"syntax": "regex", "definition": "[0-9]+"}}


@pytest.fixture(params=[False, True], ids=["json", "sse"])
def talk(request, server, model):
    return ChatTalk(server.client, stream=request.param, tools=TOOLS)


@pytest.fixture
def post(server, model):
    def post(**fields):
        body = {"model": "m", "messages": [user("Hi")]} | fields
        return request(f"{server.base_url}/chat/completions", body)

    return post


def named(name):
    return {"type": "function", "function": {"name": name}}


def test_a_call_is_made_valid_and_its_result_goes_back_with_the_reasoning(talk, model):
    talk.system = "Be brief."
    model.replies([reasoning("Dim it."), "Wait.", call("set_lamp", room="den")], DIM, "Done.")

    assert talk.say() == ("Wait.", "Dim it.", [("set_lamp", LAMP)], (10, 10))
    assert talk.last.choices[0].finish_reason == "tool_calls"
    assert talk.answer("lit").text == "Done."

    assert talk.last.choices[0].finish_reason == "stop"
    messages = model.requests[2].messages
    assert [one["content"] for one in messages] == ["Be brief.", "Hello", "Wait.", "lit"]
    assert messages[2]["reasoning_content"] == "Dim it."


def test_a_servers_signature_goes_back_with_its_call(talk, model):
    signature = {"google": {"thought_signature": "c2ln"}}
    model.replies(whole_stream(fragment("set_lamp", LAMP_JSON, extra_content=signature)), "Done.")

    talk.say()
    talk.answer("lit")

    assert model.requests[1].messages[1]["tool_calls"][0]["extra_content"] == signature


@pytest.mark.parametrize(
    "choice",
    [
        named("set_lamp"),
        {
            "type": "allowed_tools",
            "allowed_tools": {"mode": "required", "tools": [named("set_lamp")]},
        },
    ],
)
def test_a_tool_choice_is_enforced(talk, model, choice):
    model.replies("No.", call("save_note", text="a"), [DIM, DIM])

    said = talk.say(tool_choice=choice, parallel_tool_calls=False)

    assert (said.text, said.calls) == ("", [("set_lamp", LAMP)])


def test_a_custom_tool_is_held_to_its_grammar(server, model):
    model.replies(call("dial", input="five"), call("dial", input="5"), "Rung.")
    tools = [{"type": "custom", "custom": {"name": "dial", "format": DIGITS}}]
    talk = ChatTalk(server.client)

    talk.say(tools=tools)
    assert talk.message.tool_calls[0].custom.input == "5"
    assert talk.answer("ringing", tools=tools).text == "Rung."
    assert (
        model.requests[2].messages[1]["tool_calls"][0]["function"]["arguments"] == '{"input":"5"}'
    )

    model.replies(call("dial", input="6"))
    chunks = server.client.chat.completions.create(
        model="m", messages=[user("Hi")], tools=tools, stream=True
    )
    (made,) = [one for chunk in chunks for one in chunk.choices[0].delta.tool_calls or ()]
    assert (made.type, made.custom) == ("custom", {"name": "dial", "input": "6"})


def test_an_answer_fits_its_format(server, model):
    class Level(BaseModel):
        level: int

    model.replies("Four.", '```json\n{"level": "4"}\n```')

    parsed = server.client.chat.completions.parse(
        model="m", messages=[user("Hi")], response_format=Level
    )

    assert parsed.choices[0].message.parsed == Level(level=4)


def test_images_and_text_files_reach_the_model(talk, model):
    model.replies(DIM, "Seen.")
    data = f"data:text/plain;base64,{base64.b64encode(b'Buy tea.').decode()}"

    talk.say([PICTURE, {"type": "file", "file": {"filename": "a.txt", "file_data": data}}])
    talk.answer([{"type": "text", "text": "lit"}, SOUND, PICTURE])

    question, _, result, shown = (one["content"] for one in model.requests[1].messages)
    assert (question[0], "Buy tea." in question[1]["text"]) == (PICTURE, True)
    assert (result.startswith("lit\n[An attachment was left out"), shown) == (True, [PICTURE])


def test_history_as_other_servers_write_it_is_read(post, model):
    model.replies("Done.")
    made = {"id": "1", "function": {"name": "set_lamp", "arguments": LAMP}}

    post(
        messages=[
            user([SOUND]),
            {"role": "assistant", "content": None, "reasoning": "Dim.", "tool_calls": [made]},
            {"role": "tool", "tool_call_id": "1", "content": None},
        ]
    )

    question, reply, _ = model.requests[0].messages
    assert "left out" in question["content"]
    assert reply["reasoning_content"] == "Dim."
    assert reply["tool_calls"][0]["function"]["arguments"] == LAMP_JSON


@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_an_answer_that_was_cut_off_says_why(talk, model, reason):
    model.replies(Reply("So far", finish_reason=reason))

    assert talk.say(max_completion_tokens=7).text == "So far"
    assert (talk.last.choices[0].finish_reason, model.requests[0].body["max_tokens"]) == (reason, 7)


def test_a_refusal_has_its_own_field(talk, model):
    model.replies(refusal("I will not."))

    talk.say()

    assert (talk.message.content, talk.message.refusal) == (None, "I will not.")


def test_log_probabilities(talk, model):
    token = {"token": "Hi", "logprob": -0.5, "bytes": [72, 105]}
    chunk = delta(content="Hi")
    chunk["choices"][0]["logprobs"] = {"content": [token | {"top_logprobs": [token]}]}
    model.replies(whole_stream(chunk))

    talk.say(logprobs=True, top_logprobs=1)

    (given,) = talk.last.choices[0].logprobs.content
    assert given.model_dump() == token | {"top_logprobs": [token]}


def test_a_stream_ends_with_done_and_has_usage_only_if_asked(server, model):
    model.replies("Hi there")
    create = server.client.chat.completions.with_streaming_response.create

    with create(model="m", messages=[user("Hi")], stream=True) as reply:
        *lines, last = filter(None, reply.iter_lines())

    chunks = [json.loads(line.removeprefix("data: ")) for line in lines]
    deltas = [{"role": "assistant"}, {"content": "Hi"}, {"content": " there"}, {}]
    assert ([one["choices"][0]["delta"] for one in chunks], last) == (deltas, "data: [DONE]")
    assert not any("usage" in one for one in chunks)


def test_settings_and_the_servers_own_fields_reach_it(start):
    defaults = {"chat_template_kwargs": {"enable_thinking": False}, "top_k": 1}
    model, client = start(upstream={"overrides": {"defaults": defaults}})
    model.replies("Hi")
    settings = {"seed": 0, "temperature": 0.5, "reasoning_effort": "low", "logit_bias": {"7": -9}}
    own = {"top_k": 40, "chat_template_kwargs": {"tone": "dry"}, "min_p": None}
    own |= {"echo": False, "n_cmpl": 1, "priority": 0, "session_id": "s1"}

    ChatTalk(client.sdk).say(**settings, n=1, service_tier="auto", user="ada", extra_body=own)

    assert model.requests[0].body == settings | {
        "top_k": 40,
        "chat_template_kwargs": {"enable_thinking": False, "tone": "dry"},
        "model": "scripted",
        "messages": [user("Hello")],
        "stream": False,
    }


@pytest.mark.parametrize("text", ["[cache 3f", ["[cache 3f"]])
def test_with_keys_a_templates_arguments_hold_no_text(start, store, text):
    model, client = start(store=store)
    model.replies("Hi")
    talk = ChatTalk(holder(client, store, "billing").sdk)
    plain = {"enable_thinking": False, "reasoning_effort": "low", "thinking_budget": -1}

    talk.say(extra_body={"chat_template_kwargs": plain})
    with pytest.raises(openai.BadRequestError) as refused:
        talk.say(extra_body={"chat_template_kwargs": {"bos_token": text}})

    assert refused.value.param == "chat_template_kwargs.bos_token"
    assert [one.body["chat_template_kwargs"] for one in model.requests] == [plain]


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"cache_salt": "another tenant's"}, "cache_salt"),
        ({"id_slot": 0}, "id_slot"),
        ({"n_cache_reuse": 1}, "n_cache_reuse"),
        ({"keep_alive": 0}, "keep_alive"),
        ({"routed_dp_rank": 1}, "routed_dp_rank"),
        ({"vllm_xargs": {"kv_transfer_params": "x"}}, "vllm_xargs.kv_transfer_params"),
        ({"provider": {"data_collection": "allow"}}, "provider"),
        ({"Model": "forbidden"}, "Model"),
        ({"api_base": "http://elsewhere.example"}, "api_base"),
        ({"truncate_prompt_tokens": 9}, "truncate_prompt_tokens"),
        ({"add_generation_prompt": False}, "add_generation_prompt"),
        ({"chat_template_kwargs": {"chat_template": "x"}}, "chat_template_kwargs.chat_template"),
        ({"n": 2}, "n"),
        ({"modalities": ["text", "audio"]}, "modalities"),
        ({"web_search_options": {}}, "web_search_options"),
        ({"functions": [{"name": "f"}]}, "functions"),
        ({"model": None}, "model"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "system", "content": ""}]}, "messages"),
        ({"messages": [{"role": "robot"}]}, "messages[0].role"),
        ({"messages": [user([SOUND])]}, "messages[0].content[0]"),
        ({"messages": [user([{"type": "file", "file": {}}])]}, "messages[0].content[0]"),
        ({"messages": [{"role": "tool"}]}, "messages[0].tool_call_id"),
        ({"messages": [{"role": "tool", "tool_call_id": "1"}]}, "messages"),
        ({"tools": [SET_LAMP]}, "tools[0].function"),
        ({"tools": [{"type": "mcp"}]}, "tools[0].type"),
        ({"tools": [named("f"), named("f")]}, "tools[1].function.name"),
        ({"tools": [named("f")], "tool_choice": named("g")}, "tool_choice"),
        ({"tool_choice": {"type": "allowed_tools"}}, "tool_choice.allowed_tools"),
        ({"response_format": BROKEN_FORMAT}, "response_format.json_schema.schema"),
        ({"temperature": 3}, "temperature"),
        ({"stop": [1]}, "stop[0]"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(post, model, fields, param):
    status, body = post(**fields)

    assert (status, body["error"]["param"], model.requests) == (400, param, [])


def test_a_model_without_a_valid_reply_is_an_error_that_the_sdk_does_not_retry(server, model):
    model.always(call("dim_lights"))
    create = server.client.with_options(max_retries=2).chat.completions.create

    with pytest.raises(openai.InternalServerError, match="dim_lights"):
        create(model="m", messages=[user("Hi")])

    assert len(model.requests) == 6


def test_a_fault_is_an_error_before_the_answer_and_within_it(talk, model):
    model.replies(HttpError(400, {"error": "Never."}), Chunks(delta(content="Hal"), 0.01))

    with pytest.raises(openai.BadRequestError, match="Never"):
        talk.say()
    with pytest.raises(openai.APIError, match="broke off"):
        talk.say()


def test_hanging_up_stops_the_model(server, model):
    model.replies(Chunks(delta(content="So far"), 60, finish()))

    with server.client.chat.completions.create(
        model="m", messages=[user("Hi")], stream=True
    ) as chunks:
        next(chunks)

    assert model.requests[0].hung_up.wait(10)


def test_azures_client_names_the_model_in_the_path(server, model):
    model.replies("Hi")
    azure = openai.AzureOpenAI(
        azure_endpoint=server.base_url.removesuffix("/v1"),
        azure_deployment="deployed",
        api_key="unused",
        api_version="2024-10-21",
    )

    completion = azure.chat.completions.create(model="other", messages=[user("Hi")])

    assert (completion.choices[0].message.content, completion.model) == ("Hi", "deployed")


@pytest.mark.parametrize(("fields", "status"), [({}, 404), ({"store": True}, 200)])
def test_only_a_request_that_asks_for_it_is_stored(server, post, model, fields, status):
    model.replies("Hi")

    response_id = post(**fields)[1]["id"].replace("chatcmpl-", "resp_")

    origin = server.base_url.removesuffix("/v1")
    assert request(f"{origin}/inspector/responses/{response_id}")[0] == status
