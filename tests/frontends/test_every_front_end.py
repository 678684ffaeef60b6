"""What holds alike, whichever protocol a client speaks."""

import json
import re
from urllib.request import Request, urlopen

import pytest
from support.keys import holder
from support.talks import ChatTalk, MessagesTalk
from support.tools import LAMP, TOOLS

from callwright.testing import Reply, call, program, scripted_server

NOTES = program("""
    const first = await Promise.all(["a", "b"].map((text) => tools.save_note({text})));
    return [...first, await tools.save_note({text: first[0]})].join();
""")


@pytest.fixture(scope="module")
def server():
    with scripted_server(upstream={"programs": "offered"}) as running:
        yield running


@pytest.fixture(params=[ChatTalk, MessagesTalk])
def kind(request):
    return request.param


def notes(*texts):
    return [("save_note", {"text": text}) for text in texts]


@pytest.mark.parametrize("stream", [False, True])
def test_a_kept_program_shows_only_as_calls(server, model, kind, stream):
    model.replies(NOTES, "Saved.", "You are welcome.")
    talk = kind(server.client, stream=stream, tools=TOOLS)

    assert talk.say("Save.").calls == notes("a", "b")
    assert talk.answer("a!", "b!").calls == notes("a!")
    assert talk.answer("c!").text == "Saved."
    talk.say("Thanks.")

    _, answering, later = (one.messages for one in model.requests)
    assert [one["content"] for one in answering] == ["Save.", "", "a!,b!,c!"]
    assert later[:3] == answering


def test_the_words_around_a_program_without_a_call_keep_their_places(server, model, kind):
    model.replies(["First.", program("return nothing.here")], ["Again.", NOTES], "Saved.")
    talk = kind(server.client, tools=TOOLS)

    assert talk.say("Save.").text.replace("\n", "") == "First.Again."
    talk.answer("a!", "b!")
    talk.answer("c!")

    _, before, last = (one.messages for one in model.requests)
    assert (last[:-2], last[-2]["content"]) == (before, "Again.")


@pytest.mark.parametrize("stream", [False, True])
def test_the_input_tokens_are_those_of_the_last_prompt(server, model, kind, stream):
    slip, sums = Reply(call("set_lamp"), usage=(100, 1)), Reply(program("return 1"), usage=(130, 2))
    model.replies(slip, sums, Reply("One.", usage=(120, 4)))

    assert kind(server.client, stream=stream, tools=TOOLS).say().usage == (120, 7)


def remind(talk, words, *results):
    (turn,) = talk.results(results)
    reminder = {"type": "text", "text": f"<system-reminder>\n{words}\n</system-reminder>\n"}
    return talk.say([*turn["content"], reminder])


@pytest.mark.parametrize("programs", ["offered", "first"])
def test_a_reminder_beside_results_lets_a_program_go_on(start, programs):
    model, client = start(upstream={"programs": programs})
    model.replies(NOTES, "Saved.", "You are welcome.")
    talk = MessagesTalk(client.sdk, tools=TOOLS)
    talk.say("Save.")

    assert remind(talk, "Be tidy.", "a!", "b!").calls == notes("a!")
    assert remind(talk, "Be kind.", "c!").text == "Saved."
    talk.say("Thanks.")

    _, answering, later = (one.messages for one in model.requests)
    assert re.search("a!,b!,c!.*Be tidy.*Be kind", str(answering))
    assert later[:-2] == answering


def test_the_users_words_in_a_reminder_cut_a_program_short(server, model):
    model.replies(NOTES, "Stopped.")
    talk = MessagesTalk(server.client, tools=TOOLS)
    talk.say("Save.")

    said = remind(talk, "The user sent a new message while you were working:\nStop.", "a!", "b!")

    assert (said.text, "cut short" in model.requests[1].last_message) == ("Stopped.", True)


@pytest.mark.parametrize("programs", ["offered", "first"])
def test_tokens_are_counted_while_a_program_is_paused(start, programs):
    model, client = start(upstream={"programs": programs})
    model.replies(NOTES, Reply("A", usage=(321, 1)))
    talk = MessagesTalk(client.sdk, tools=TOOLS)
    talk.say("Save.")
    messages = talk.history + talk.results(["a!", "b!"])

    assert talk.sdk.messages.count_tokens(messages=messages, **talk.fields).input_tokens == 321


def test_a_model_that_is_led_to_programs(start, kind):
    model, client = start(upstream={"programs": "first"})
    model.replies("```js\nreturn await tools.save_note({text: 'a'})\n```", "Saved.")
    talk = kind(client.sdk, stream=True, tools=TOOLS)

    assert talk.say("Save a.")[:3] == ("", "", notes("a"))
    assert talk.answer("noted as 7").text == "Saved."
    assert "noted as 7" in model.requests[1].messages[-2]["content"]


def test_a_client_may_cut_ids_to_nine_letters_and_digits(server, model, kind):
    model.replies(NOTES, "Saved.")
    talk = kind(server.client, tools=TOOLS)
    talk.say("Save.")
    history = json.dumps(talk.history + talk.results(["a!", "b!"]))

    talk.history = json.loads(re.sub(r"(call\d)_(\w{4})\w+", r"\1\2", history))

    assert talk.go_on().text == "Saved."
    assert [one["content"] for one in model.requests[1].messages[2:]] == ["a!", "b!"]


def test_keys_limits_audit_and_metrics(start, store, tmp_path, kind):
    model, client = start(store=store, audit={"file": str(tmp_path / "audit.jsonl")})
    model.always(call("set_lamp", **LAMP))
    limits = ("--requests-per-minute", "1", "--model", "scripted")
    member = holder(client, store, "billing", *limits).sdk

    def status_of(sdk, **fields):
        with pytest.raises(kind.Refused) as refused:
            kind(sdk, **fields).say()
        return refused.value.status_code

    assert (status_of(client.sdk), status_of(member, model="other")) == (401, 403)
    assert kind(member, tools=TOOLS).say().calls == [("set_lamp", LAMP)]
    assert status_of(member) == 429
    (line,) = map(json.loads, (tmp_path / "audit.jsonl").read_text().splitlines())
    assert (line["tenant"], line["tool"]) == ("billing", "set_lamp")
    url = str(member.base_url).replace("/v1/", "/metrics")
    with urlopen(Request(url, headers={"api-key": member.api_key})) as reply:
        labels = 'direction="input",model="other",upstream="default"'
        assert f"callwright_tokens_total{{{labels}}} 10.0" in reply.read().decode()
