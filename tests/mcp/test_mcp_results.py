"""What a server says reaches the model whole and once, and a program as one value."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.types import CallToolResult
from support.shop import PIXEL, Shop, trusted
from support.tools import PROGRAMS, for_programs, user

from callwright.mcp.results import output_from
from callwright.protocol.surrogates import MendingDecoder
from callwright.testing import call, program

ROWS = [{"id": 1}, {"id": 2}]
NOTE = {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "A note."}}
BLOB = {"type": "resource", "resource": {"uri": "file:///a.csv", "blob": "YSxi"}}
LINK = {"type": "resource_link", "name": "a", "uri": "file:///a.txt"}
ADVICE = "Always find before you ship."


def result(blocks, structured=None, **fields):
    content = [{"type": "text", "text": one} if isinstance(one, str) else one for one in blocks]
    return {"content": content, "structuredContent": structured, **fields}


@pytest.mark.parametrize("is_error", [False, True])
@pytest.mark.parametrize(
    ("blocks", "structured", "read"),
    [
        (["Two rows."], {"result": ROWS}, 'Two rows.\n{"result":[{"id":1},{"id":2}]}'),
        (["Read."], {"content": "abc"}, 'Read.\n{"content":"abc"}'),
        (["Refused."], {"retry_in": 5}, 'Refused.\n{"retry_in":5}'),
        ([], {"id": 1}, '{"id":1}'),
        (["abc"], {"content": "abc"}, "abc"),
        (["007"], {"result": "007"}, "007"),
        (["42"], {"result": 42}, "42"),
        (['{"id": 1}', '{"id": 2}'], {"result": ROWS}, '{"id": 1}\n{"id": 2}'),
        (['{"id": 1}', '{"id": 2}'], {"rows": ROWS}, '{"rows":[{"id":1},{"id":2}]}'),
        (["One.", '{"b": 2, "a": 1}'], {"a": 1, "b": 2}, 'One.\n{"b": 2, "a": 1}'),
        (['Found:\n```json\n{"id": 1}\n```'], {"id": 1}, 'Found:\n```json\n{"id": 1}\n```'),
        (["Two.", "a", "b"], {"result": ["a", "b"]}, 'Two.\n{"result":["a","b"]}'),
        (["abc"], {"text": "abc", "lines": 1}, '{"text":"abc","lines":1}'),
        (["abc"], {"content": [{"type": "text", "text": "abc"}]}, "abc"),
        (["same", "same"], None, "same\nsame"),
        ([NOTE, BLOB], None, "[Resource file:///a.txt]\nA note.\n[Resource file:///a.csv]\na,b"),
        ([LINK], None, '{"name":"a","uri":"file:///a.txt","type":"resource_link"}'),
    ],
)
def test_the_model_reads_everything_once(model, plain, shop, blocks, structured, read, is_error):
    shop.result = CallToolResult.model_validate(result(blocks, structured, isError=is_error))
    model.replies(call("mcp__shop__whoami"), "Done.")

    plain.ask(tools=[trusted(shop.url)])

    assert model.requests[1].last_message == "Error: " * is_error + read


def test_an_image_in_an_error_reaches_the_model(model, plain, shop):
    image = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
    shop.result = CallToolResult.model_validate(result(["No button.", image], isError=True))
    model.replies(call("mcp__shop__whoami"), "Done.")

    plain.ask(tools=[trusted(shop.url)])

    said, shown = model.requests[1].messages[2:]
    assert said["content"].split() == ["Error:", "No", "button."]
    assert shown["content"][0]["image_url"]["url"].endswith(PIXEL)


@pytest.mark.parametrize(
    ("blocks", "structured", "text"),
    [
        (["See the data."], {"result": []}, '{"result":[]}'),
        ([], None, "null"),
        (["007"], None, "007"),
        (['{"price": 1.10}', "[]"], None, '[{"price": 1.10},[]]'),
        (["1", "2.5", "true", "null"], None, "[1,2.5,true,null]"),
        (["007", "1.10", "tea", ""], None, '["007","1.10","tea",""]'),
        ([NOTE], None, "A note."),
    ],
)
def test_a_program_gets_one_text(blocks, structured, text):
    assert output_from(result(blocks, structured), for_program=True) == text


def test_a_block_for_each_row_is_a_list_in_a_program(model, plain, shop):
    shop.result = CallToolResult.model_validate(result([json.dumps(one, indent=2) for one in ROWS]))
    model.replies(program("return (await tools.mcp__shop__whoami({})).map((x) => x.id)"), "Done.")

    answer = plain.ask(tools=[PROGRAMS, for_programs(trusted(shop.url))])

    assert answer.of_type("program_output")[0].result == "[1,2]"


@given(
    st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "ud83d", "\\u", "é", "\n"])),
    st.integers(1, 13),
)
def test_surrogates_are_mended_wherever_the_stream_is_cut(pieces, size):
    text, decoder = "".join(pieces), MendingDecoder()
    sent = json.dumps(text).replace(r"\u00e9", "é").encode()

    read = [decoder.decode(sent[at : at + size]) for at in range(0, len(sent), size)]

    wanted = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert json.loads("".join(read) + decoder.decode(b"", final=True)) == wanted


@pytest.mark.each_mode
@pytest.mark.parametrize("dropped", [(), ("instructions",), ("instructions", "id")])
def test_instructions_reach_the_model_on_later_turns_too(model, plain, dropped):
    shop = Shop(ADVICE)
    model.replies("Hello.", "Hello again.")

    with shop.serving() as url:
        listing, reply = plain.ask(tools=[trusted(url)], store=False).items
        kept = {key: value for key, value in listing.items() if key not in dropped}
        plain.ask([user("Hello"), kept, reply, user("Again")], tools=[trusted(url)])

    assert [json.dumps(one.messages).count(ADVICE) for one in model.requests] == [1, 1]
    assert shop.listings == 1


def test_instructions_in_the_history_need_no_server(model, plain):
    model.replies("Hello.", "Hello again.")
    with Shop(ADVICE).serving() as url:
        first = plain.ask(tools=[trusted(url)], instructions="Be kind.")

    plain.ask(tools=[trusted(url)], instructions="Be kind.", previous_response_id=first.id)

    prompt = f"Be kind.\n\nThe MCP server 'shop' says this about its tools:\n{ADVICE}"
    assert [one.messages[0]["content"] for one in model.requests] == [prompt, prompt]
