"""On a server that goes on with a begun reply, the model stays inside its script."""

import pytest
from support.chunks import in_pieces, whole_stream
from support.scripts import FIND, SEND, Talk, js
from support.tools import tool

import callwright
from callwright.testing import HttpError, reasoning

FIND_ANN = '```js\nconst ann = find_people({name: "Ann"});'  # As it is left by `stop`.
ANN = {"id": "p7"}


@pytest.fixture(params=[False, True], ids=["json", "sse"])
def talk(request, start):
    upstream = {"programs": "first", "overrides": {"continues_replies": True}}
    return AimedTalk(*start(stream=request.param, upstream=upstream))


class AimedTalk(Talk):
    def __call__(self, request, *replies, aim="nothing", **results):
        """`aim` is the tool that the model names when it is first asked what the request is for."""
        return super().__call__(
            request, lambda asked: asked.last_message + aim, *replies, **results
        )

    def lead_after(self, request, *pieces, **options):
        """How the reply is begun after the last of these pieces."""
        first, *later = pieces
        replies = [f"```js\n{first}", *(going_on(self, one) for one in later)]
        self.model.always(lambda asked: "No.")
        self(request, *replies, **options)
        return self.model.requests[len(pieces) + 1].last_message.rpartition("\n")[2]


def going_on(talk, text):
    """As llama.cpp does it: a whole reply repeats its beginning, and a stream does not."""
    if talk.client.stream:
        return whole_stream(*in_pieces(text))
    return lambda asked: asked.last_message + text


def test_a_reply_goes_on_after_each_value_and_ends_in_the_answer(talk):
    rest = [going_on(talk, one) for one in ("greet({person_id: ann.id});", "```\n\nDone.")]

    answer = talk("Greet Ann.", FIND_ANN, *rest, find_people=ANN)

    assert talk.calls == [("find_people", {"name": "Ann"}), ("greet", {"person_id": "p7"})]
    assert answer.text == "Done."
    _, first, second, third = talk.model.requests
    assert (first.body["stop"], second.body["continue_final_message"]) == (["\n// =>"], True)
    assert second.messages[-1] == {
        "role": "assistant",
        "content": f'\n{FIND_ANN}\n// => {{"id":"p7"}}\n',
    }
    assert third.last_message.startswith(second.last_message)


def test_an_earlier_script_is_shown_with_its_answer(talk):
    talk("Find Ann.", FIND_ANN, going_on(talk, "```\nShe is p7."), find_people=ANN)
    talk("Thanks.", "You are welcome.")

    asked = talk.model.requests[-1]
    assert asked.messages[-2]["content"] == f'{FIND_ANN}\n// => {{"id":"p7"}}\n```\n\nShe is p7.'
    assert "continue_final_message" not in asked.body


@pytest.mark.parametrize(
    ("request_", "piece", "result", "ending"),
    [
        (
            "Greet Ann.",
            'greet({person_id: "p1"});',
            "",
            "find_people or tools.paint.\nconst found =",
        ),
        ("Find Dr Ann.", 'find_people({name: "Dr Ann"});', "[]", '"Dr".\nconst found ='),
        ("Wait for Ann.", 'find_people({name: "Ann"});', "busy", "yet.\nwhile"),
        ("Is Ann free?", 'find_people({name: "Ann"});', "busy", '// => "busy"\n'),
    ],
)
def test_the_next_statement_is_begun_for_a_model_that_would_give_up(
    talk, request_, piece, result, ending
):
    talk.model.always(
        lambda asked: "```\nNo." if asked.body.get("continue_final_message") else "No."
    )

    talk(request_, f"```js\n{piece}", find_people=result)

    assert talk.model.requests[2].last_message.endswith(ending)


def test_a_statement_that_failed_is_not_there_to_be_copied(talk):
    rest = [going_on(talk, one) for one in (" sum = 1 + 1;", "```\nTwo.")]

    talk("Count.", "```js\nconst sum = nope + 1;", *rest)

    assert "nope + 1" not in talk.read_by_model(2)
    assert talk.model.requests[3].last_message == "\n```js\nconst sum = 1 + 1;\n// => 2\n"


@pytest.mark.parametrize("words", ["`p7` is her id.", '```json\n{"id": "p7"}\n```'])
def test_an_answer_may_begin_with_code(talk, words):
    answer = talk("Find Ann.", FIND_ANN, going_on(talk, f"```\n\n{words}"), find_people=ANN)

    assert answer.text == words


@pytest.mark.parametrize("language", ["js", "rust"])
def test_code_for_the_user_that_has_our_mark_arrives_whole(talk, language):
    begun, rest = f"Like this:\n```{language}\n1 + 1", "\n// => 2\n```\nEnjoy."

    answer = talk("How do I add?", begun, going_on(talk, rest))

    assert (answer.text, answer.usage.total_tokens > 0) == (begun + rest, True)
    assert "stop" not in talk.model.requests[2].body


def test_a_model_that_reasons_gets_replies_of_its_own(talk):
    talk("Find Ann.", [reasoning("I will look."), FIND_ANN], "She is p7.", find_people=ANN)

    assert talk.model.requests[2].messages[-1]["role"] == "user"


def test_a_server_that_will_not_go_on_gets_whole_turns(talk):
    refusal = HttpError(400, {"error": {"message": "Assistant response prefill is incompatible."}})
    rest = iter([js("ann.id;"), "p7"])
    talk.model.always(
        lambda asked: refusal if "continue_final_message" in asked.body else next(rest)
    )

    answer = talk("Find Ann.", FIND_ANN, find_people=ANN)

    assert (answer.text, talk.model.requests[-1].messages[-1]["role"]) == ("p7", "user")


def test_a_server_that_begins_a_new_reply_is_understood(talk):
    answer = talk("Find Ann.", FIND_ANN, js("ann.id;"), "She is p7.", find_people=ANN)

    assert 'ann.id;\n// => "p7"' in talk.read_by_model()
    assert answer.text == "She is p7."


def test_a_comment_in_place_of_a_first_call_is_no_answer(talk):
    made_up = js("// Nobody of that name.") + "\n\nShe is unknown."
    rest = [going_on(talk, one) for one in (' find_people({name: "Ann"});', "```\nShe is p7.")]

    assert talk("Find Ann.", made_up, *rest, find_people=ANN).text == "She is p7."


def test_the_model_is_asked_once_for_its_main_tool_and_is_reminded_of_it(talk):
    rest = [going_on(talk, one) for one in ("send_card({person_id: ann.id});", "```\nSent.")]

    answer = talk("Post Ann a card.", FIND_ANN, *rest, aim="send_card", find_people=ANN)

    question, *later = talk.model.requests
    assert "send_card(person_id)" in question.messages[0]["content"]
    assert [one["content"] for one in question.messages[1:2]] == ["Post Ann a card."]
    assert (len(later), answer.text) == (3, "Sent.")
    assert "Post Ann a card.\n\n(Likely main tool: send_card)" in talk.read_by_model()


def test_a_name_that_is_no_tool_is_no_aim(talk):
    answer = talk("What is a card?", "Stiff paper.", aim="define")

    assert (answer.text, "main tool" in talk.read_by_model()) == ("Stiff paper.", False)


@pytest.mark.parametrize(
    ("request_", "found", "lead"),
    [
        ("Send Ann a card.", {"id": "p7", "name": "Ann"}, "const found = send_card"),
        ("Send Ann a card.", "[]", ""),
        ("Send Ann a card.", {"id": "p8", "name": "Bob"}, ""),
        ("Send Ann a card if she is ill.", {"id": "p7", "name": "Ann"}, ""),
        ("Find Ann, but don't send a card.", {"id": "p7", "name": "Ann"}, ""),
        ("Can you send Ann a card?", {"id": "p7", "name": "Ann"}, "const found = send_card"),
        ("I wonder about a card for Ann.", {"id": "p7", "name": "Ann"}, ""),
        ("Did we send Ann a card?", {"id": "p7", "name": "Ann"}, ""),
        ("Schreib Ann, falls sie krank ist.", {"id": "p7", "name": "Ann"}, ""),
    ],
)
def test_only_a_plain_order_leads_to_a_change(talk, request_, found, lead):
    piece = FIND_ANN.removeprefix("```js\n")

    assert talk.lead_after(request_, piece, aim="send_card", find_people=found) == lead


@pytest.mark.parametrize("outcome", ["Error: timed out", {"error": "", "id": 1}])
def test_a_change_that_has_gone_out_is_not_led_to_again(talk, outcome):
    pieces = 'send_card({person_id: "p7"});', 'const ann = find_people({name: "Ann"});'
    results = {"send_card": outcome, "find_people": {"id": "p7", "name": "Ann"}}

    lead = talk.lead_after("Send Ann, p7, a card.", *pieces, aim="send_card", **results)

    assert "send_card" not in lead


@pytest.mark.parametrize(
    ("piece", "others", "lead"),
    [
        ('send_card({person_id: "p1"});', ["list_persons", "list_cards"], " = list_persons"),
        ('send_card({person_id: "Ann"});', ["list_persons", "list_cards"], " = list_persons"),
        ("send_card({person_id: 1 + 1});", ["list_persons"], "send_card"),
        ('send_card({person_id: "p1"});', ["purge_persons"], "const found ="),
        ("const one = list_person();", ["list_persons"], " = list_persons"),
    ],
)
def test_a_missing_value_leads_to_the_tool_that_reads_it(talk, piece, others, lead):
    talk.tools = [SEND, *map(tool, others)]

    begun = talk.lead_after("Send Ann a card.", piece)

    assert (begun.removeprefix("const persons"), talk.calls) == (lead, [])


@pytest.mark.parametrize(
    ("request_", "lead"),
    [
        ("Count the Oslo people.", "const chosen = all.rows.filter(one => one.town"),
        ("Count those from Oslo and Rome.", ""),
        ("Count the adults.", ""),
    ],
)
def test_a_value_that_the_request_names_leads_to_a_filter(talk, request_, lead):
    rows = [{"town": "Oslo", "kind": "adult"}, {"town": "Rome", "kind": "adult"}]
    piece = 'const all = find_people({name: ""});'

    assert talk.lead_after(request_, piece, find_people={"rows": rows}) == lead


@pytest.mark.parametrize(
    ("request_", "piece", "lead"),
    [
        ("Pay $250.", "pay({cents: 250000});", "const cents = 250 *"),
        ("If it is due, pay $250.", "pay({cents: 25000});", "if"),
        ("Pay Ann.", 'const who = "Bob";\nconst sum = 5;', "const found = tools.pay"),
    ],
)
def test_a_slip_before_a_change_leads_to_its_mending(talk, request_, piece, lead):
    talk.tools = [FIND, tool("pay", cents="integer")]

    assert (talk.lead_after(request_, piece, aim="pay"), talk.calls) == (lead, [])


def test_a_model_that_is_stuck_has_its_script_closed(talk):
    again = [going_on(talk, " x = nope;")] * 3

    answer = talk("Count.", "```js\nconst x = nope;", *again, going_on(talk, "I cannot."))

    assert talk.model.requests[-1].last_message.endswith("```\n\n")
    assert answer.text == "I cannot."


PEOPLE = [{"id": "p7", "name": "Ann Lee"}, {"id": "p8", "name": "Bob Roy"}]
LIST_ALL = "const all = list_people();"


@pytest.mark.parametrize(
    ("sought", "ending"),
    [
        ("ann", 'const one = all.find(x => x.name === "Ann Lee'),
        ("Cyd", '// => undefined\n// There is no "Cyd".\n'),
        ("Dora", "// => undefined\n"),
        ("Annabel", "// => undefined\n"),
        ("Ann Lee 2", "// => undefined\n"),
    ],
)
def test_a_search_that_finds_no_row_is_spelled_anew_or_given_up(talk, sought, ending):
    talk.tools = [tool("list_people"), SEND]
    search = f'const one = all.find(x => x.name === "{sought}");'

    talk.lead_after("Find Ann or Cyd.", LIST_ALL, search, list_people=[PEOPLE])

    assert talk.model.requests[3].last_message.endswith(ending)


@pytest.mark.parametrize(
    ("others", "ending"),
    [([], '// There is no "Cyd Orr".\n'), ([FIND], '"Cyd Orr" first.\nconst found = find_people')],
)
def test_another_row_is_not_taken_for_the_one_that_was_named(talk, others, ending):
    talk.tools = [tool("list_people"), SEND, *others]
    sending = "send_card({person_id: all[0].id});"

    talk.lead_after("Send Cyd Orr a card.", LIST_ALL, sending, list_people=[PEOPLE])

    assert talk.model.requests[3].last_message.endswith(ending)
    assert talk.calls == [("list_people", {})]


@pytest.mark.parametrize(
    ("result", "piece", "lead"),
    [
        ({"rows": [1], "n": 1}, "const n = all.people.map(x => x);", "const n = all.rows"),
        ({"rows": [1], "tags": [2]}, "const n = all.people.map(x => x);", "const"),
        (
            "name,age\nAnn,3\nBob,4\n",
            "const n = all.map(x => x.age);",
            'const rows = all.trim().split("\\n").slice(1).map(line => line.split(","',
        ),
        (
            "1 | Ann\n2 | Bob",
            "const n = all.map(x => x.age);",
            'const rows = all.trim().split("\\n").map(line => line.split(" | "',
        ),
        (
            "Ann,paid\nBob,open",
            "const n = all.map(x => x.age);",
            'const rows = all.trim().split("\\n").map(line => line.split(","',
        ),
        ("Hello, Ann.\nGoodbye.", "const n = all.map(x => x.age);", "const"),
    ],
)
def test_a_misread_result_leads_to_its_rows(talk, result, piece, lead):
    talk.tools = [tool("list_people"), SEND]

    assert talk.lead_after("Count.", LIST_ALL, piece, list_people=result) == lead


def test_a_model_is_reminded_of_the_choice_that_the_user_named(talk):
    lead = talk.lead_after("Paint it blue.", 'tools.paint({colour: "red"});')

    assert (lead, talk.calls) == ("tools.paint({colour:", [])
    assert 'The user said "blue", not "red".' in talk.read_by_model(2)


def test_a_first_page_that_was_used_unseen_leads_to_all_pages(talk):
    talk.tools = [tool("list_people", page="integer"), SEND]
    page = {"page": 1, "pages": 2, "rows": [1]}

    lead = talk.lead_after("Count.", "const n = list_people({page: 1}).length;", list_people=page)

    assert lead == "const found = list_people"


@pytest.mark.parametrize(
    ("request_", "lead"),
    [
        ("Send p7 a card and close the gate.", "const found = close_gate"),
        ("Send p7 a card and close the gate if it rains.", ""),
        ("Send p7 a card. I will sign it and close the gate.", ""),
        ('Send p7 a card that says "Go and close the gate"', ""),
        ("Send p7 a card, and close the gate tomorrow.", ""),
        ("Send p7 a card about how to close the gate.", ""),
    ],
)
def test_a_second_order_is_not_forgotten(talk, request_, lead):
    talk.tools = [SEND, tool("close_gate")]
    piece = 'if (true) send_card({person_id: "p7"});'

    assert talk.lead_after(request_, piece, aim="send_card") == lead


@pytest.mark.parametrize(
    ("name", "about", "is_led_to"),
    [
        ("queue_level", "Cases that wait.", True),
        ("backlog", "The cases that wait.", True),
        ("purge_cache", "All cached files are erased.", False),
        ("post_status", "Post to the feed.", False),
        ("mark_all_read", "", False),
        ("execute_query", "", False),
    ],
)
def test_a_question_leads_only_to_a_tool_that_reads(talk, name, about, is_led_to):
    talk.tools = [FIND, tool(name) | {"description": about}]

    lead = talk.lead_after("Is it full?", 'const who = "Bob";', aim=name)

    assert (name in lead) == is_led_to


def test_a_model_is_told_that_its_change_did_not_run(talk):
    piece = 'if (false) {\n  send_card({person_id: "p7"});\n  // => "sent"\n}'

    talk.lead_after("Send p7 a card if need be.", piece, aim="send_card")

    script = talk.model.requests[2].last_message
    assert script.endswith("// So far, nothing has been changed.\n")
    assert '"sent"' not in script


def test_an_argument_that_is_left_out_twice_is_one_to_ask_for(talk):
    talk.lead_after("Send a card.", "const a = send_card({});", " a = send_card({});")

    assert talk.model.requests[3].last_message.endswith("did not give the person_id.\n")


@pytest.mark.parametrize(
    ("request_", "result", "lead"),
    [
        ("Who is oldest?", ["p1", "p2"], "const details = all.map(one => get_user({user_id: one"),
        (
            "Who is oldest?",
            {"ids": [1, 2]},
            "const details = all.ids.map(one => get_user({user_id: one",
        ),
        ("How old is p2?", ["p1", "p2"], ""),
        (
            "Total them.",
            "1;a\n2;b",
            'const rows = all.trim().split("\\n").map(line => line.split(";"',
        ),
        ("Who is a?", "1;a\n2;b", ""),
    ],
)
def test_a_listing_leads_to_its_details_or_its_rows(talk, request_, result, lead):
    talk.tools = [tool("list_users"), tool("get_user", user_id="string"), FIND]

    assert talk.lead_after(request_, "const all = list_users();", list_users=[result]) == lead


@pytest.mark.parametrize(
    ("request_", "lead"),
    [("Start a scan and tell me what it finds.", "let status = get_scan"), ("Start a scan.", "")],
)
def test_a_job_whose_outcome_is_wanted_leads_to_the_tool_that_watches_it(talk, request_, lead):
    talk.tools = [tool("start_scan"), tool("get_scan", scan_id="string"), FIND]

    assert talk.lead_after(request_, "start_scan();", start_scan={"state": "warming"}) == lead


@pytest.mark.parametrize("key", ["id", "user_id"])
def test_a_field_that_rows_lack_leads_to_their_details(talk, key):
    talk.tools = [tool("list_users"), tool("get_user", user_id="string"), FIND]
    pieces = "const all = list_users();", "const old = all.filter(x => x.age > 9);", "}));"
    users, ages = [{key: "u1"}, {key: "u2"}], [{"age": 5}, {"age": 50}]

    talk.lead_after("Who is old?", *pieces, list_users=[users], get_user=ages)

    assert f'{{"{key}":"u2","age":50}}]' in talk.read_by_model()


def test_a_loop_that_was_stopped_at_its_first_result_is_begun_again(talk):
    loop = 'const ages = ["Ann", "Bob"].map(name => find_people'

    assert talk.lead_after("Add up Ann and Bob.", f"{loop}({{name}}).age);") == loop


def test_a_reserved_word_is_not_taken_for_a_name_twice(talk):
    assert talk.lead_after("Find Ann.", "const export = find_people();") == "const found ="


def test_a_denied_call_closes_the_script(talk):
    @callwright.tool(confirm=True)
    def send_card(person_id: str):
        """Send a card."""

    talk.model.replies(
        '```js\nsend_card({person_id: "p7"});', lambda asked: asked.last_message + "It was denied."
    )

    result = callwright.run(
        "Send p7 a card.",
        tools=[send_card],
        confirm=lambda call: False,
        client=talk.client.sdk,
        model="m",
    )

    assert "// send_card was NOT done." in talk.model.requests[-1].last_message
    assert talk.model.requests[-1].last_message.endswith("```\n\n")
    assert result.answer == "It was denied."


def test_a_reply_that_only_promises_goes_on_as_a_script(talk):
    rest = [going_on(talk, one) for one in ('send_card({person_id: "p7"});', "```\n\nSent.")]

    answer = talk("Send p7 a card.", "I will send it.", *rest, aim="send_card")

    assert (talk.calls, answer.text) == ([("send_card", {"person_id": "p7"})], "Sent.")


@pytest.mark.parametrize("words", ["I will send it if you name her.", "I will not send it."])
def test_a_reply_that_asks_or_declines_is_left_as_it_is(talk, words):
    assert talk("Send a card.", words, aim="send_card").text == words


def test_a_lead_overwrites_no_variable(talk):
    pieces = "const chosen = 1 + 1;", 'const all = find_people({name: ""});'
    rows = {"rows": [{"town": "Oslo"}, {"town": "Rome"}]}

    assert talk.lead_after("Count Oslo.", *pieces, find_people=rows).startswith("const chosen2 =")
