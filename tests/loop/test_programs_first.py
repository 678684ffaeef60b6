"""`programs = "first"`: the model writes plain code, and the client sees ordinary calls."""

import json

import pytest
from support.chunks import in_pieces, whole_stream
from support.prompted import NO_TOOLS
from support.tools import output, tool, user

FIND = tool("find_people", name="string")
GREET = tool("greet", person_id="string")
PAINT = tool("paint", colour={"enum": ["red", "blue"]})


def js(code):
    return f"```js\n{code}\n```"


class Talk:
    def __init__(self, model, client):
        self.model, self.client, self.calls = model, client, []

    def __call__(self, request, *replies, **results):
        """Runs a client's loop to its end. A list of results gives one for each call."""
        self.model.replies(*replies)
        items = [user(request)]
        while True:
            answer = self.client.ask(items, tools=[FIND, GREET, PAINT], store=False)
            if not answer.made:
                return answer
            self.calls += answer.calls
            items += answer.items
            for made in answer.made:
                result = results.get(made.name, "ok")
                items.append(output(made, result.pop(0) if isinstance(result, list) else result))

    def read_by_model(self, index=-1):
        """What the model was shown after the examples."""
        text = "\n".join(one["content"] for one in self.model.requests[index].messages)
        return text.rpartition("Those were examples.")[2]


@pytest.fixture(
    params=[({}, False), ({}, True), (NO_TOOLS, False)], ids=["json", "sse", "prompted"]
)
def talk(request, start):
    metadata, stream = request.param
    return Talk(*start(metadata=metadata, stream=stream, upstream={"programs": "first"}))


def test_a_fenced_program_makes_ordinary_calls(talk):
    code = (
        'const {id} = await tools.find_people({name: "Ann"});\nreturn tools.greet({person_id: id});'
    )
    written = (
        whole_stream(*in_pieces(f"{js(code)}\nIt will say hello."))
        if talk.client.stream
        else js(code)
    )

    answer = talk("Greet Ann.", written, "Done.", find_people={"id": "p7"}, greet="waved")

    assert talk.calls == [("find_people", {"name": "Ann"}), ("greet", {"person_id": "p7"})]
    assert (answer.kinds, answer.text) == (["message"], "Done.")
    first, second = talk.model.requests
    assert "tools" not in first.body
    assert second.messages[: len(first.messages)] == first.messages
    assert second.messages[-2]["content"] == js(code)
    assert second.last_message.startswith("Result: waved")


@pytest.mark.parametrize(
    "words",
    ["Whom shall I greet?", f"Like this:\n{js('console.log(1)')}\nEnjoy.", "return it soon"],
)
def test_words_and_code_for_the_user_stay_text(talk, words):
    assert (talk("Hello", words).text, talk.calls) == (words, [])


def test_a_wrong_guess_at_a_result_shows_the_result_and_repeats_no_call(talk):
    guess = 'const sent = await tools.greet({person_id: "p7"}); return sent.wave;'

    talk("Greet p7.", js(guess), js(guess.replace("wave", "kind")), "Done.", greet={"kind": "nod"})

    assert talk.calls == [("greet", {"person_id": "p7"})]
    assert 'Result: {"kind": "nod"}' in talk.read_by_model(1)
    assert "sent.wave" not in talk.read_by_model(1)
    assert talk.model.requests[-1].last_message.startswith("Result: nod")


def test_a_program_that_gives_nothing_is_told_as_its_calls(talk):
    talk("Greet p7.", js('await tools.greet({person_id: "p7"});'), "Done.", greet="waved")

    assert "Result: waved" in talk.read_by_model()


def test_the_same_program_may_run_again(talk):
    poll = js('return await tools.find_people({name: "Ann"});')

    talk("Wait for Ann.", poll, poll, "She is here.", find_people=["away", "here"])

    assert talk.calls == [("find_people", {"name": "Ann"})] * 2


def test_an_id_that_nobody_gave_never_goes_out(talk):
    invented = js('return await tools.greet({person_id: "p123"});')

    talk("Greet Ann.", invented, invented, "I cannot.")

    assert talk.calls == []
    assert "made up person_id 'p123'" in talk.read_by_model()


def test_a_choice_that_nobody_named_is_asked_about_once(talk):
    chosen = js('return await tools.paint({colour: "blue"});')

    talk("Paint it like the sky.", chosen, chosen, "Done.")

    assert talk.calls == [("paint", {"colour": "blue"})]
    assert "ask the user" in talk.read_by_model(1)


@pytest.mark.parametrize(
    ("page", "has_more"),
    [
        ({"next_cursor": "abc"}, True),
        ({"hasMore": True}, True),
        ({"page": 1, "total_pages": 3}, True),
        ({"next_cursor": None}, False),
        ({"page": 3, "total_pages": 3}, False),
    ],
)
def test_a_page_is_not_taken_for_the_whole(talk, page, has_more):
    code = 'return (await tools.find_people({name: "A"})).rows;'

    talk("List all.", js(code), "Ann.", find_people=json.dumps({"rows": ["Ann"]} | page))

    assert ("has more pages" in talk.read_by_model()) is has_more


def test_a_model_that_gets_nowhere_is_shaken_and_then_stopped(talk):
    talk("Count.", *[js("return nope")] * 3, "It did not work.")

    assert [one.body.get("temperature") for one in talk.model.requests] == [None, 0.7, 0.7, 0.7]
    assert talk.read_by_model().count(js("return nope")) == 1
    assert "no further program" in talk.model.requests[-1].last_message


def test_a_summary_has_no_examples(talk):
    talk.model.replies("They said hello.")

    talk.client.sdk.responses.compact(
        model="m", input=[user("Hello")], extra_body={"tools": [FIND]}
    )

    assert [one["role"] for one in talk.model.requests[0].messages] == ["user"]
