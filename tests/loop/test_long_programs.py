"""A round reads only what is new, and gives what a start from nothing would give."""

import openai
import pytest
from support.sandboxes import BlockingSandbox, answer, new_job
from support.tools import PROGRAMS, for_programs, output, tool

from callwright.sandbox.messages import Blocked
from callwright.testing import program

CODE = "let all = ''; for (let n = 0; n < 3; n++) all += await tools.next(); return all"


@pytest.fixture(params=["asked", "kept"])
def scene(request, start):
    tools = [PROGRAMS, for_programs(tool("next"))] if request.param == "asked" else [tool("next")]
    model, client = start(upstream={"programs": "offered"})
    model.replies(program(CODE))
    model.always(lambda asked: asked.last_message)

    def go_on(paused, *results):
        for result in results:
            given = [output(paused.made[0], result)]
            paused = client.ask(given, tools=tools, previous_response_id=paused.id)
        return paused

    return client, client.ask(tools=tools), go_on


def test_each_branch_of_a_program_has_its_own_results(scene):
    _, first, go_on = scene
    second = go_on(first, "a")
    left, right = go_on(second, "b"), go_on(second, "x")

    ends = [go_on(left, "c"), go_on(right, "y"), go_on(first, "p", "q", "r")]

    assert [one.text for one in ends] == ["abc", "axy", "pqr"]


def test_a_program_does_not_go_on_from_a_deleted_response(scene):
    client, first, go_on = scene
    second = go_on(first, "a")
    client.sdk.responses.delete(second.id)

    with pytest.raises(openai.BadRequestError, match="not found"):
        go_on(second, "b")


def test_a_worker_that_has_forgotten_a_program_gets_its_whole_journal():
    code = "let sum = 0; for (let n = 1; n < 5; n++) sum += (await tools.echo({n})).n; return sum"
    jobs = [new_job(code), new_job(code)]
    with BlockingSandbox(paused_programs_bytes=4) as sandbox:  # Each pushes the other out.
        for _ in range(5):
            halts = []
            for job in jobs:
                job.lineage = job.key
                halts.append(halt := sandbox.advance(job))
                if isinstance(halt, Blocked):
                    job.journal |= {call.ordinal: answer(call) for call in halt.calls}

    assert [halt.text for halt in halts] == ["10", "10"]
