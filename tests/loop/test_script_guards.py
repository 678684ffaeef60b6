"""What a script is forgiven, and which of its calls are held back."""

import pytest
from support.scripts import FIND, Talk, js
from support.tools import tool

PAY = tool("pay_bill", cents="integer")
BOOK = tool("book_room", day="string")
ROLL_BACK = tool("release_cancel", stage={"enum": ["staging", "production"]})
COMMIT = tool("get_commit", sha="string")


@pytest.fixture
def talk(start):
    talk = Talk(*start(upstream={"programs": "first"}))
    talk.tools = [FIND, PAY, BOOK, ROLL_BACK, COMMIT]
    return talk


def piece(code):
    return js(f"{code}\n// =>")


@pytest.mark.parametrize(
    ("result", "code", "value"),
    [
        ([{"fee": "2.50"}, {"fee": "$1,000"}], "all.reduce((n, one) => n + one.fee, 0);", "1002.5"),
        ([{"use": "91%"}, {"use": "9%"}], "all.filter(one => one.use > 80).length;", "1"),
        ([{"y": 2027}], 'all.map(x => [x.y + "-12", "1" + x.y]);', '[["2027-12","12027"]]'),
        ([{"a": "$5", "b": "€7"}], "all.map(x => x.a + x.b);", '["$5€7"]'),
        ([{"fee": "112.90"}], 'all.map(x => x.fee > "50.00");', "[true]"),
        ({"Result": {"n": 4}}, "all.n;", "4"),
        ({"a": {"name": "A"}, "b": {"name": "B"}}, "all.slice(1);", '[{"id":"b","name":"B"}]'),
        ([{"card": "c1"}], "all.card;", '"c1"'),
        ([{"zip": "01234"}], "all.map(one => 0 + one.zip);", '["001234"]'),
        ([{"fee": "2"}], 'all.reduce((text, one) => text + one.fee, "1");', '"12"'),
        ([{"a": "2.50", "b": "1"}], "all.reduce((n, x) => x.a + n + x.b, 0);", "3.5"),
        ([{"a": "9.50", "b": "10.00"}], "all.map(x => [x.a < x.b, x.a + x.b]);", "[[true,19.5]]"),
        ([{"area": "12", "line": "34"}], "all.map(x => x.area + x.line);", '["1234"]'),
        ([{"fee": "2"}], "(n => { for (const x of all) n += x.fee; return n })(1);", "3"),
        ({"a": {"n": 1}, "b": {"n": 5}}, "all.sort((x, y) => y.n - x.n) && all[0].id;", '"b"'),
        ({"a": {"n": 1}, "b": {"n": 5}}, "all.filter(x => x.n > 2).map(x => x.id);", '["b"]'),
    ],
)
def test_a_script_computes_with_what_a_result_means(talk, result, code, value):
    looking = piece('const all = find_people({name: ""});')

    talk("Count.", looking, piece(code), "Done.", find_people=[result])

    assert f"{code}\n// => {value}\n" in talk.read_by_model()


def test_an_id_that_a_dictionary_lacks_is_not_taken_for_a_position(talk):
    looking = piece('const all = find_people({name: ""});')

    talk("Look.", looking, piece("all[1].n;"), "No.", find_people=[{7: {"n": 1}, 9: {"n": 5}}])

    assert "// => 5" not in talk.read_by_model()
    assert "Stopped at: all[1].n" in talk.read_by_model()


def test_a_call_that_is_kept_under_a_name_keeps_its_texts(talk):
    talk.tools = [tool("find_class", name="string"), FIND]
    blind = piece('const size = find_class({name: "{ a, b }"}).size + 1;')

    talk("Look.", blind, piece("found.size;"), "Two.", find_class=[{"size": 2}])

    assert "found.size;\n// => 2" in talk.read_by_model()
    assert talk.calls == [("find_class", {"name": "{ a, b }"})]


@pytest.mark.parametrize(
    ("name", "is_a_change"),
    [
        *((name, True) for name in ("delete_list", "add_to_list", "mark_as_read", "orders_refund")),
        *((name, True) for name in ("find_and_delete", "get_or_create_cart", "set_status")),
        *((name, False) for name in ("order_status", "book_search", "lock_states", "issues_list")),
    ],
)
def test_a_question_makes_no_change(talk, name, is_a_change):
    talk.tools = [tool(name), FIND]

    talk("What is new?", piece(f"{name}();"), "Well.")

    assert talk.calls == ([] if is_a_change else [(name, {})])


def test_a_sum_that_is_no_number_is_a_fault(talk):
    talk("Count.", piece('const sum = parseFloat("fee") + 1;'), "Sorry.")

    assert "computed with what is no number" in talk.read_by_model()


def test_a_result_that_was_used_unseen_is_kept_under_a_name(talk):
    talk.tools = [tool("list_towns"), FIND]
    blind = piece('const town = list_towns().find(one => one.name === "oslo");')

    talk("Look.", blind, piece("towns[0].name;"), "Oslo.", list_towns=[[{"name": "Oslo"}]])

    assert 'towns[0].name;\n// => "Oslo"' in talk.read_by_model()
    assert talk.calls == [("list_towns", {})]


@pytest.mark.parametrize(
    ("request_", "code", "doubt"),
    [
        ("Pay the bill of $1,150.", "pay_bill({cents: 115000});", None),
        ("Pay the bill of $25.", "pay_bill({cents: 25000});", "Compute the cents from 25."),
        ("Pay the bill of $25.", "pay_bill({cents: 25});", "Compute the cents from 25."),
        ("Pay the bill of 25 cents.", "pay_bill({cents: 25});", None),
        ("Pay the bill 900000000001.", "pay_bill({cents: 900000000002});", "Look up the cents"),
        ("Split $500 in ten.", "pay_bill({cents: 5000});", "Look up the cents"),
        ("请查询a9b3c4d5的状态", 'get_commit({sha: "a9b3c4d5"});', None),
        ("Pay $2 if it is due.", "pay_bill({cents: 200});", "has a condition"),
        ("Pay $2, if you can.", "pay_bill({cents: 200});", None),
        ("Book 2 rooms.", "pay_bill({cents: 2});", "did not ask for pay_bill"),
        ("Book a room.", 'book_room({day: "2023-06-01"});', "did not give the day"),
        ("Book a room for Friday.", 'book_room({day: "2023-06-02"});', None),
        ("Cancel the release in prod.", 'release_cancel({stage: "production"});', None),
        ("Who broke it?", 'get_commit({sha: "a9b3c4d5"});', "Look up the sha"),
        ("Find the US president.", 'find_people({name: "John Doe"});', None),
    ],
)
def test_a_call_goes_out_only_if_the_user_can_have_meant_it(talk, request_, code, doubt):
    talk(request_, piece(code), "Well.")

    assert len(talk.calls) == (0 if doubt else 1)
    assert (doubt or "// => ") in talk.read_by_model()


@pytest.mark.parametrize(
    "today",
    ["Today is Tuesday, 2030-12-31.", "The date is 31 December 2030.", "Today: December 31, 2030"],
)
@pytest.mark.parametrize(
    ("words", "read"),
    [
        ("tomorrow's", "tomorrow's (2031-01-01)"),
        ("the day before yesterday", "the day before yesterday (2030-12-29)"),
        ("last Tuesday", "last Tuesday (2030-12-24)"),
        ("this Friday", "this Friday (2031-01-03)"),
        ("in 2 weeks", "in 2 weeks (2031-01-14)"),
        ("3 days ago", "3 days ago (2030-12-28)"),
        *((one, one) for one in ("for 3 days", "1.5 days ago", "the last Friday of March")),
        *(
            (one, one)
            for one in ("the song Yesterday", "'see you tomorrow'", "this: come tomorrow")
        ),
        ('"See you tomorrow"', '"See you tomorrow"'),
    ],
)
def test_a_day_that_the_user_means_is_worked_out(talk, today, words, read):
    talk.items.append({"role": "system", "content": today})

    talk(f"Note {words}.", "Noted.")

    assert f"Note {read}." in talk.read_by_model()


def test_a_scripts_day_is_the_one_in_its_instructions(talk):
    talk.items.append({"role": "system", "content": "Today is 2030-12-31."})

    talk("Look.", piece("new Date().toISOString().slice(0, 10);"), "Well.")

    assert '// => "2030-12-31"' in talk.read_by_model()


def test_pages_are_joined_by_their_offset_and_total(talk):
    talk.tools = [tool("list_towns", offset="integer"), FIND]
    pages = [
        {"offset": 0, "rows": [{"total": 1}, 2], "total": 3},
        {"total": 3, "offset": 2, "rows": [3]},
    ]

    talk("Count.", piece("const all = list_towns({offset: 0});"), "3", list_towns=pages)

    assert talk.calls == [("list_towns", {"offset": 0}), ("list_towns", {"offset": 2})]
    assert '"rows":[{"total":1},2,3]' in talk.read_by_model()


def test_a_number_is_not_compared_with_a_whole_row(talk):
    code = "[{n: 2}].reduce((most, row) => row.n > most ? row : most, {n: 0});"

    talk("Count.", piece(code), "Sorry.")

    assert "a number and a whole object" in talk.read_by_model()


def test_changes_in_a_for_each_do_not_cut_a_piece_short(talk):
    code = '[2, 3].forEach(cents => pay_bill({cents}));\nfind_people({name: "Ann"});'

    talk("Pay 2 cents and 3 cents.", piece(code), "Done.")

    assert [name for name, _ in talk.calls] == ["pay_bill", "pay_bill", "find_people"]


@pytest.mark.parametrize(("address", "goes_out"), [("ann@example.com", 0), ("ann@firm.test", 1)])
def test_a_model_may_insist_on_an_address_only_at_a_known_host(talk, address, goes_out):
    talk.tools = [tool("send_mail", to="string"), FIND]
    sending = piece(f'send_mail({{to: "{address}"}});')

    talk("Mail Ann at firm dot test.", sending, sending, "Well.")

    assert len(talk.calls) == goes_out


def test_a_change_to_whichever_fits_needs_a_look_first(talk):
    talk.tools = [tool("lock_gate", gate={"enum": ["east", "west"]}), FIND]

    talk("Lock whichever of east and west is open.", piece('lock_gate({gate: "east"});'), "Well.")

    assert (talk.calls, "Look up the gate" in talk.read_by_model()) == ([], True)
