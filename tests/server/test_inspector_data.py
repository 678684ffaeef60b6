"""What the inspector's page is given, from each database."""

from unittest.mock import patch

import pytest
from support import scenes
from support.chunks import delta, finish
from support.inspector import get, kinds, rows, steps, titles
from support.processes import eventually
from support.tools import LAMP, SET_LAMP, TOOLS, output, user

from callwright.protocol.scripts import Listing, Stop, as_piece
from callwright.testing import Chunks, call

pytestmark = pytest.mark.each_database

DIM = call("set_lamp", **LAMP)


@pytest.fixture
def own(start, store):
    model, client = start(store=store)
    model.always("Hi")
    return model, client


def latest(client):
    return rows(client, limit=1)[0]


@pytest.mark.parametrize("way", ["chain", "conversation", "resent", "without ids"])
def test_a_row_is_one_question_with_all_of_its_responses(model, plain, way):
    model.replies(call("set_lamp", room="den"), DIM, ["Once more.", DIM, DIM], "Done.", DIM, "Hi")
    fields, history, answers = {"tools": TOOLS}, [], []
    if way == "conversation":
        fields["conversation"] = plain.sdk.conversations.create().id

    def send(*items):
        history.extend(items)
        answers.append(answer := plain.ask(history, **fields))
        if way == "chain":
            fields["previous_response_id"] = answer.id
        history.extend(one | {"id": None} if way == "without ids" else one for one in answer.items)
        if way in ("chain", "conversation"):
            history.clear()
        return [output(made, "Set.") for made in answer.made]

    send(*send(*send(user("Dim the den."))))
    send(*send(user("Again.")), user("Never mind."))

    found = [
        (row["id"], row["title"], row["status"], row["calls"], row["reasks"], row["input_tokens"])
        for row in rows(plain, limit=3)
    ]
    assert found == [
        (answers[4].id, "Never mind.", "completed", 0, 0, 10),
        (answers[3].id, "Again.", "completed", 1, 0, 10),
        (answers[0].id, "Dim the den.", "completed", 3, 1, 40),
    ]
    told = "said response turn call response turn said call call response turn said"
    assert kinds(plain, answers[2].id) == told
    assert kinds(plain, answers[4].id) == "said response turn said"


def test_a_response_that_its_client_asked_for_again_is_counted(model, plain):
    model.replies(DIM, "First.", "Second.")
    first = plain.ask(tools=TOOLS)
    for _ in range(2):
        plain.ask([output(first.made[0], "Set.")], previous_response_id=first.id)

    told = steps(plain, latest(plain)["last"])

    assert (latest(plain)["id"], latest(plain)["turns"]) == (first.id, 3)
    assert [step["text"]["text"] for step in told if "role" in step][1:] == ["First.", "Second."]


def test_what_a_search_finds(own):
    model, client = own
    model.replies(call("set_lamp", room="Küche", level=4), "It is 100% dimmed.", *[""] * 6, DIM)
    fields = {"tools": TOOLS, "user": "Ann Lee", "metadata": {"Ticket": "T-1"}}
    first = client.ask("Größe", **fields)
    client.ask([output(first.made[0], "Set.")], previous_response_id=first.id)
    client.ask("tool:set_lamp user:ann", metadata={"ticket": "T-12", "a": "\nuser:u_1\n"})
    fields = {"tools": TOOLS, "user": "\0", "safety_identifier": "u_1", "model": "other"}
    client.ask(f"明日の天気\0a_b! {'long' * 300}_%", **fields)
    lamp, failed, waiting = reversed(titles(client))

    for search, expected in {
        "GRÖSSE küche dimmed": [lamp],
        "100%": [lamp],
        "1%d": [],
        "a_b!": [waiting],
        "a_": [waiting],
        "天気": [waiting],
        "天気\0a_b LONGLONGLONGLONGLONG_%": [waiting],
        "longlonglonglonglon_": [],
        "größe 天気": [],
        "tool:set_lamp": [waiting, lamp],
        "tool:set": [],
        'user:"ann lee"': [lamp],
        "user:ann": [],
        "user:u_1": [waiting],
        "metadata.ticket:t-1": [lamp],
        "t-1": [failed, lamp],
        "model:other": [waiting],
        "status:completed": [lamp],
        "status:waiting": [waiting],
        "status:failed valid reply": [failed],
        first.id: [lamp],
        "' OR 1=1 -- \0 \\ \"": [],
    }.items():
        assert titles(client, search) == expected, search
    for query in ({"search": "status:x"}, {"search": "a " * 13}, {"limit": 0}, {"before": "\0"}):
        assert get(client, "questions", **query)[0] == 400


def test_a_search_pages_back_through_the_whole_store(own):
    _, client = own
    ids = [client.ask(f"{number} {'odd' if number % 2 else 'even'} one").id for number in range(12)]

    with patch.multiple("callwright.store.questions", _WINDOW=2, _FEW=2):
        newest = get(client, "questions", search="one even", limit=4)[1]
        older = get(client, "questions", search="one even", before=newest["questions"][-1]["id"])[1]
        polled = rows(client, "even", recent="true")

    assert [row["id"] for row in newest["questions"] + older["questions"]] == ids[10::-2]
    assert (newest["has_more"], older["has_more"], len(polled)) == (True, False, 1)


def test_a_conversation_with_a_search(model, plain):
    tools = [{"type": "tool_search"}, SET_LAMP | {"defer_loading": True}]
    fields = {"tools": tools, "conversation": plain.sdk.conversations.create().id}
    model.replies(call("search_tools", query="lamp"), DIM, "Ok.")
    first = plain.ask(**fields)

    last = plain.ask([output(first.made[0], "Set.")], **fields)

    assert kinds(plain, last.id) == "said response turn call turn call response turn said"
    calls = [step for step in steps(plain, last.id) if "name" in step]
    assert [(step["name"], step["result"]["text"]) for step in calls] == [
        ("search_tools", "These tools are now loaded: set_lamp."),
        ("set_lamp", "Set."),
    ]


def test_a_response_outlives_those_that_it_continues(model, plain):
    first, second, third = scenes.late_orders(model, plain)
    plain.sdk.responses.delete(first.id)
    plain.sdk.responses.delete(second.id)

    assert kinds(plain, third.id) == "response result turn said"
    assert (latest(plain)["title"], latest(plain)["turns"]) == ("", 1)


def test_a_background_response(model, plain):
    model.replies(Chunks(delta(content="So far"), 60, finish()))
    queued = plain.ask(background=True)
    eventually(lambda: model.requests)
    assert latest(plain)["status"] == "in_progress"

    plain.sdk.responses.cancel(queued.id)

    assert (latest(plain)["id"], latest(plain)["status"]) == (queued.id, "cancelled")


def test_the_line_at_which_a_script_stopped(model, plain):
    model.replies("Sorry.")
    code, stop = as_piece("const a = 1;\na.b.c;"), Stop("a.b.c;", "TypeError", "")
    piece = {"type": "program", "call_id": "p", "code": code, "fingerprint": ""}
    ending = {"type": "program_output", "call_id": "p", "status": "incomplete"}

    last = plain.ask([user("Go."), piece, ending | {"result": str(Listing(0, "", stop))}])

    assert steps(plain, last.id)[1]["failed_line"] == 2


def test_json_is_shown_with_its_characters(model, plain):
    model.replies(DIM, "Ok.")
    first = plain.ask(tools=TOOLS)
    result = r'["\u00F6\ud83d\ude00", "\\u00f6", "\u0022\u000a"]'

    last = plain.ask([output(first.made[0], result)], previous_response_id=first.id)

    [made] = [step for step in steps(plain, last.id) if step["kind"] == "call"]
    assert made["result"]["text"] == r'["ö😀", "\\u00f6", "\u0022\u000a"]'
