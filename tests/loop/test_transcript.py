"""The transcript on its own: what a list of items leaves pending, and what a model sees of it."""

import pytest

from callwright.errors import InvalidRequest
from callwright.loop.transcript.pending import Transcript
from callwright.protocol.ids import TURN_GOES_ON, inner_call_id, new_call_id
from callwright.protocol.items import (
    Compaction,
    FunctionCall,
    FunctionCallOutput,
    McpApprovalRequest,
    McpApprovalResponse,
    McpCall,
    Message,
    Program,
    ProgramCaller,
    ProgramOutput,
)

ASKED = Message("user", "Go on.")
PROGRAM = Program(new_call_id(), "return 1", "mark")
FIRST, SECOND = (inner_call_id(PROGRAM.call_id, ordinal) for ordinal in range(2))
SHIP = {"server_label": "shop", "name": "ship", "arguments": "{}"}
REQUEST = McpApprovalRequest(**SHIP, id="mcpr_1")


def called(call_id, **fields):
    return FunctionCall("{}", "stock", call_id=call_id, **fields)


def answered(call_id, output="ok"):
    return FunctionCallOutput(output, call_id=call_id)


def seen(transcript):
    return [item.type.removeprefix("function_") for item in transcript.visible]


def test_a_call_is_pending_from_when_it_is_written_until_its_output():
    transcript = Transcript([ASKED])

    transcript.add(called("a"))
    waiting = list(transcript.unanswered)
    transcript.add(answered("a"))

    assert (waiting, transcript.unanswered) == (["a"], {})
    assert seen(transcript) == ["message", "call", "call_output"]


@pytest.mark.parametrize(
    "journal",
    [
        [called(FIRST), called(SECOND), answered(FIRST, "one"), answered(SECOND, "two")],
        [called(SECOND), answered(SECOND, "two"), called(FIRST), answered(FIRST, "one")],
        [answered(SECOND, "two"), answered(FIRST, "one"), called(FIRST), called(SECOND)],
    ],
)
def test_a_journal_reads_the_same_in_any_order_and_stays_hidden(journal):
    transcript = Transcript([ASKED, PROGRAM, *journal])

    (program,) = transcript.open_programs.values()
    assert {at: one.output for at, one in program.results.items()} == {0: "one", 1: "two"}
    assert not program.is_waiting
    assert seen(transcript) == ["message", "call"]


def test_a_program_waits_for_its_calls_and_is_closed_by_its_output():
    transcript = Transcript([ASKED, PROGRAM])

    transcript.add(called(FIRST))
    was_waiting = transcript.open_programs[PROGRAM.call_id].is_waiting
    transcript.add(answered(FIRST))
    transcript.add(ProgramOutput(PROGRAM.call_id, "1", "completed"))

    assert (was_waiting, transcript.open_programs) == (True, {})
    assert seen(transcript) == ["message", "call", "call_output"]


def test_an_approval_is_open_until_its_call_has_run():
    transcript = Transcript([ASKED, REQUEST, McpApprovalResponse("mcpr_1", True)])
    granted = [approval.granted for approval in transcript.open_approvals.values()]

    transcript.add(McpCall(**SHIP, output="Shipped.", approval_request_id="mcpr_1", id="mcp_1"))

    assert (granted, transcript.open_approvals, transcript.unanswered) == ([True], {}, {})
    assert transcript.visible[-1].output == "Shipped."


def test_a_denial_is_news_until_the_model_has_spoken():
    transcript = Transcript([ASKED, REQUEST, McpApprovalResponse("mcpr_1", False, "Unpaid.")])
    news = [one.request for one in transcript.new_denials]

    transcript.add(Message("assistant", "It stays here."))

    assert (news, transcript.new_denials) == ([REQUEST], [])
    assert "Unpaid." in transcript.visible[2].output


@pytest.mark.parametrize(
    ("suffix", "order"),
    [
        (TURN_GOES_ON, ["call", "call", "call_output", "call_output"]),
        ("", ["call", "call_output", "call", "call_output"]),
    ],
)
def test_the_calls_of_one_turn_stand_before_their_results(suffix, order):
    first = McpCall(**SHIP, output="ok", id=f"mcp_1{suffix}")

    assert seen(Transcript([first, McpCall(**SHIP, output="ok", id="mcp_2")])) == order


@pytest.mark.parametrize(
    ("items", "complaint"),
    [
        ([called("a")], "No tool output"),
        ([answered("a")], "No unanswered tool call"),
        ([called("a"), called("a")], "Duplicate function call"),
        ([Message("user", "a", id="m"), Message("user", "b", id="m")], "Duplicate item"),
        ([called("a"), Compaction("sealed"), answered("a")], "stands between"),
        ([ProgramOutput("p", "1", "completed")], "No program found"),
        (
            [PROGRAM, called("a", caller=ProgramCaller(PROGRAM.call_id)), answered("a")],
            "did not make",
        ),
        ([REQUEST], "No approval response"),
        ([McpApprovalResponse("mcpr_1", True)], "No MCP approval request"),
        (
            [REQUEST, McpApprovalResponse("mcpr_1", True), McpApprovalResponse("mcpr_1", False)],
            "both approved and denied",
        ),
    ],
)
def test_a_history_that_does_not_add_up_is_refused(items, complaint):
    with pytest.raises(InvalidRequest, match=complaint):
        Transcript(items)
