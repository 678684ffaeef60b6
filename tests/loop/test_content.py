"""Images, files, reasoning and log probabilities, on their way to the model and back."""

import base64

import openai
import pytest
from support.chunks import delta, fragment, whole_stream
from support.tools import LAMP, LAMP_JSON, PROGRAMS, SET_LAMP, TOOLS, for_programs, output, user

from callwright.testing import HttpError, call, reasoning

PICTURE = "data:image/png;base64,iVBORw0KGgo="
IMAGE = {"type": "input_image", "image_url": PICTURE}


def text(words):
    return {"type": "input_text", "text": words}


def file(content, prefix="data:text/plain;base64,"):
    encoded = prefix + base64.b64encode(content).decode()
    return {"type": "input_file", "filename": "notes.txt", "file_data": encoded}


def calls_with_results(*results):
    named = {"type": "function_call", "name": "look", "arguments": "{}"}
    return [
        user("Look."),
        *(named | {"call_id": f"c{at}"} for at in range(len(results))),
        *(
            {"type": "function_call_output", "call_id": f"c{at}", "output": result}
            for at, result in enumerate(results)
        ),
    ]


def test_an_image_keeps_its_place_and_its_url_is_not_fetched(client, model, shop):
    model.replies("Two cats.")

    client.ask([user([IMAGE, text("And:"), IMAGE | {"image_url": shop.url, "detail": "low"}])])

    assert model.requests[0].messages[0]["content"] == [
        {"type": "image_url", "image_url": {"url": PICTURE}},
        {"type": "text", "text": "And:"},
        {"type": "image_url", "image_url": {"url": shop.url, "detail": "low"}},
    ]
    assert shop.headers == []


def test_a_tools_image_follows_all_the_results(plain, model):
    model.replies("A cat.")

    plain.ask(calls_with_results([text("Taken."), IMAGE], [file(b"Two lines\nof text")]))

    first, second, shown = model.requests[0].messages[2:]
    assert (first["role"], first["content"]) == ("tool", "Taken.")
    assert "Two lines\nof text" in second["content"]
    assert shown == user([{"type": "image_url", "image_url": {"url": PICTURE}}])


@pytest.mark.parametrize("native_tools", [True, False])
@pytest.mark.parametrize("tools", [TOOLS, [PROGRAMS, for_programs(SET_LAMP)]])
def test_a_model_without_sight_refuses_a_question_about_an_image(start, native_tools, tools):
    overrides = {"images": False, "native_tools": native_tools}
    model, client = start(upstream={"overrides": overrides}, stream=True)

    for role in ("user", "developer"):
        with pytest.raises(openai.BadRequestError, match="cannot read images"):
            client.ask([user([IMAGE]) | {"role": role}], tools=tools)
    assert not model.requests


BLIND = [
    (400, "qwen3 is not a multimodal model"),
    (400, "At most 0 image(s) may be provided in one prompt."),
    (400, "messages[3]: unknown variant `image_url`, expected `text`"),
    (404, "No endpoints found that support image input"),
    (500, "image input is not supported - hint: you may need to provide the mmproj"),
]


def refusing_images(status, message, most=0):
    def reply(asked):
        if str(asked.messages).count(PICTURE) > most:
            return HttpError(status, {"error": {"message": message}})
        return "Done."

    return reply


@pytest.mark.parametrize("native_tools", [True, False])
@pytest.mark.parametrize(
    "items",
    [
        calls_with_results([text("Taken."), IMAGE]),
        [user([text("Taken."), IMAGE]), {"role": "assistant", "content": "A cat."}, user("And?")],
    ],
)
def test_any_other_image_becomes_a_note(start, native_tools, items):
    model, client = start(upstream={"overrides": {"images": False, "native_tools": native_tools}})
    model.always("Done.")

    assert client.ask(items, tools=TOOLS).text == "Done."

    sent = str(model.requests[-1].messages)
    assert "Taken.\\n[An image was left out" in sent
    assert PICTURE not in sent


@pytest.mark.parametrize(("status", "message"), BLIND)
def test_a_refusal_shows_that_a_model_has_no_sight(start, status, message):
    model, client = start()
    model.always(refusing_images(status, message))

    for _ in range(2):
        assert client.ask(calls_with_results([IMAGE])).text == "Done."

    assert len(model.requests) == 3
    assert "image was left out" in model.requests[-1].last_message


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "messages[3].content must be a string"),
        (400, "Error while downloading that URL."),
        (413, "Request Entity Too Large"),
        (500, "Failed to load image: cannot identify it"),
    ],
)
def test_a_bad_image_is_left_out_only_of_its_own_request(start, status, message):
    model, client = start()
    model.always(refusing_images(status, message))
    assert client.ask(calls_with_results([IMAGE])).text == "Done."
    with pytest.raises(openai.APIStatusError, match=message[-12:]):
        client.ask([user([IMAGE])])

    model.always("A cat.")
    client.ask(calls_with_results([IMAGE]))

    assert PICTURE in model.requests[-1].last_message


def test_a_server_that_takes_one_image_gets_the_last(plain, model):
    model.always(refusing_images(400, "At most 1 image(s) may be provided in one prompt.", most=1))

    assert plain.ask([user([IMAGE]), *calls_with_results([IMAGE])]).text == "Done."
    assert PICTURE in model.requests[-1].last_message


UNREADABLE = [
    file(b"%PDF-1.7\n"),
    file(b"PK\3\4\0\0"),
    {"type": "input_file", "file_id": "file-1"},
    {"type": "input_image", "image_url": "file:///tmp/cat.png"},
    {"type": "input_audio", "input_audio": {"data": "", "format": "wav"}},
    {"type": "input_video", "video_url": "data:video/mp4;base64,"},
]


@pytest.mark.parametrize("typed", [{}, {"type": "message"}])
@pytest.mark.parametrize("part", UNREADABLE)
def test_a_part_that_was_refused_once_does_not_end_the_conversation(plain, model, part, typed):
    model.replies("Paste it, please.")

    plain.ask([user([text("Here:"), part]) | typed, user("Well?")])

    assert model.requests[0].last_message.startswith("Here:\n[An attachment was left out here.")
    assert model.requests[0].last_message.endswith("Well?")


@pytest.mark.parametrize("part", UNREADABLE)
def test_a_part_of_a_result_that_no_model_can_be_shown_becomes_a_note(plain, model, part):
    model.replies("Done.")

    assert plain.ask(calls_with_results([text("Here:"), part])).text == "Done."
    assert model.requests[0].last_message.startswith("Here:\n[An attachment was left out here.")


@pytest.mark.parametrize(
    "given",
    [
        file("Grüße".encode()),
        file("Grüße".encode("utf-8-sig"), prefix=""),
        file("Grüße".encode(), prefix="data:text/csv;charset=utf-8;base64,\n"),
    ],
)
def test_a_text_file_is_read_out(plain, model, given):
    model.replies("Greetings.")

    plain.ask([user([given, text("Translate.")])])

    assert model.requests[0].last_message == "[File: notes.txt]\nGrüße\n[End of file]\nTranslate."


@pytest.mark.parametrize(
    ("part", "mention"),
    [
        (file(b"%PDF-1.7\n"), "text file"),
        (file(b"PK\3\4\0\0"), "text file"),
        (file("Grüße".encode("utf-16")), "UTF-8"),
        ({"type": "input_file", "file_data": "not base64!"}, "base64"),
        ({"type": "input_file", "file_url": "http://127.0.0.1/a.txt"}, "fetches no URL"),
        ({"type": "input_file", "file_id": "file-1"}, "stores no files"),
        ({"type": "input_image", "file_id": "file-1"}, "image_url"),
        ({"type": "input_image", "image_url": "file:///tmp/cat.png"}, "image_url"),
        ({"type": "input_audio", "input_audio": {"data": "", "format": "wav"}}, "input_audio"),
    ],
)
def test_what_no_model_can_be_shown_is_refused_in_a_message(plain, model, part, mention):
    with pytest.raises(openai.BadRequestError, match=mention) as refused:
        plain.ask([user([text("Hi"), part])])

    assert refused.value.param.startswith("input[0].content[1]")
    assert not model.requests


@pytest.mark.parametrize("summary", [None, "auto"])
@pytest.mark.parametrize("carried", ["by id", "whole", "sealed only"])
def test_reasoning_comes_back_to_the_model(client, model, carried, summary):
    model.replies([reasoning("The den, then."), call("set_lamp", **LAMP)], "Done.")
    first = client.ask(tools=TOOLS, store=carried == "by id", reasoning={"summary": summary})
    thought, made = first.items
    result = output(first.made[0], "ok")

    if carried == "by id":
        client.ask([result], previous_response_id=first.id)
    else:
        sealed = {
            "type": "reasoning",
            "summary": [],
            "encrypted_content": thought["encrypted_content"],
        }
        client.ask([user("Hello"), thought if carried == "whole" else sealed, made, result])

    assert model.requests[1].messages[1]["reasoning_content"] == "The den, then."


def test_reasoning_is_always_sealed_and_another_servers_is_passed_over(plain, model):
    model.always([reasoning("Hm."), "Hi"])
    foreign = {"type": "reasoning", "summary": [], "encrypted_content": "gAAAAAB"}

    assert plain.ask([user("a"), foreign, user("b")]).output[0].encrypted_content
    assert model.requests[0].messages == [user("a\n\nb")]


@pytest.mark.parametrize("field", ["summary", "generate_summary"])
def test_reasoning_stands_in_for_a_summary_that_is_asked_for(server, model, field):
    model.replies([reasoning("Two and two."), "Four."])

    with server.client.responses.stream(model="m", input="Hi", reasoning={field: "auto"}) as stream:
        deltas = [one.delta for one in stream if one.type.endswith("summary_text.delta")]
        thought = stream.get_final_response().output[0]

    assert deltas == ["Two", " and", " two."]
    assert [part.text for part in thought.summary] == ["Two and two."]


@pytest.mark.parametrize(
    ("context", "shown"), [("all_turns", ["Old.", "New."]), ("current_turn", [None, "New."])]
)
def test_the_reasoning_of_earlier_turns_can_be_left_out(plain, model, context, shown):
    model.replies([reasoning("Old."), "Hi"], [reasoning("New."), call("set_lamp", **LAMP)], "Done.")
    second = plain.ask(previous_response_id=plain.ask().id, tools=TOOLS)

    result = output(second.made[0], "ok")
    plain.ask([result], previous_response_id=second.id, reasoning={"context": context})

    replies = [one for one in model.requests[2].messages if one["role"] == "assistant"]
    assert [one.get("reasoning_content") for one in replies] == shown


def test_an_item_changes_the_effort_from_then_on(plain, model):
    model.always("Hi")
    update = {"type": "configuration_update", "reasoning": {"effort": "high"}}

    first = plain.ask([update, user("Think hard.")], reasoning={"effort": "low"})
    plain.ask(previous_response_id=first.id, reasoning={"effort": "low"})

    assert [asked.body["reasoning_effort"] for asked in model.requests] == ["high", "high"]
    assert len(plain.sdk.responses.input_items.list(first.id).data) == 2


def test_a_signature_returns_with_its_call(client, model):
    signature = {"google": {"thought_signature": "opaque"}}
    signed = fragment("set_lamp", LAMP_JSON, index=0, id="c", extra_content=signature)
    model.replies(whole_stream(signed, reason="tool_calls"), "Done.")
    first = client.ask(tools=TOOLS, store=False)

    client.ask([user("Hello"), *first.items, output(first.made[0], "ok")], store=False)

    assert model.requests[1].messages[1]["tool_calls"][0]["extra_content"] == signature


@pytest.mark.parametrize(
    ("settings", "alternatives"),
    [({"include": ["message.output_text.logprobs"]}, []), ({"top_logprobs": 1}, ["No"])],
)
def test_log_probabilities_come_with_the_text(client, model, settings, alternatives):
    chunk = delta(content="Yes")
    scored = {"token": "Yes", "logprob": -0.25, "top_logprobs": [{"token": "No", "logprob": -2}]}
    chunk["choices"][0]["logprobs"] = {"content": [scored]}
    model.replies(whole_stream(chunk), "Again.")

    answer = client.ask(**settings)

    (token,) = answer.output[0].content[0].logprobs
    assert (token.token, token.logprob) == ("Yes", -0.25)
    assert [one.token for one in token.top_logprobs] == alternatives
    assert client.ask([user("Hi"), *answer.items, user("Sure?")]).text == "Again."
    assert ["logprobs" in asked.body for asked in model.requests] == [True, False]
