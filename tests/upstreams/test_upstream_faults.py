"""An upstream's failure is a clear error, and never looks like success."""

import socket

import openai
import pytest
from support.chunks import DONE, delta, finish, fragment
from support.http import request
from support.processes import eventually
from support.tools import LAMP_JSON, TOOLS, user

from callwright.testing import Chunks, HttpError, Reply

BEGINNING = [delta(content="The lamp is"), fragment("set_lamp", LAMP_JSON)]
NOW = {"Retry-After": "0"}


def error(status, message, headers=None, **fields):
    return HttpError(status, {"error": {"message": message, **fields}}, headers or {})


@pytest.mark.parametrize("stream", [False, True])
def test_an_upstream_that_is_down(start, stream):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        _, client = start(upstream={"url": f"http://{address}"}, stream=stream)

        with pytest.raises(openai.InternalServerError, match=f"{address} cannot be reached"):
            client.ask()


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [DONE],
        [{"error": {"message": "busy"}}, DONE],
        [{"error": "busy"}],
        [{"object": "error", "message": "busy"}],
        [finish("error")],
        [b"data: {not json\n\n", finish()],
    ],
    ids=str,
)
@pytest.mark.parametrize("pause", [0, 0.05])
def test_a_stream_that_breaks_off_fails_and_is_stored_so(client, model, ending, pause):
    model.replies(Chunks(*BEGINNING, pause, *ending))

    answer = client.ask(tools=TOOLS)

    assert (answer.status, answer.kinds, answer.text) == ("failed", ["message"], "The lamp is")
    assert client.sdk.responses.retrieve(answer.id).status == "failed"
    assert len(model.requests) == 1


def test_a_stream_that_lacks_only_its_last_line_is_whole(client, model):
    model.replies(Chunks(b": keep-alive\n\n", *BEGINNING, finish()))

    assert client.ask(tools=TOOLS).status == "completed"


def test_a_finished_stream_that_is_never_closed_is_whole(streaming, model):
    model.replies(Chunks(*BEGINNING, finish(), DONE, 3600))

    assert streaming.ask(tools=TOOLS).status == "completed"


def test_the_sdk_raises_on_a_failed_stream(server, model):
    model.replies(Chunks(delta(content="Hi"), {"error": {"message": "busy"}}))

    with pytest.raises(openai.APIError, match="busy"):
        list(server.client.responses.create(model="m", input="Hi", stream=True))


@pytest.mark.parametrize(
    "fault",
    [
        error(429, "slow down", NOW),
        error(503, "loading", {"retry-after-ms": "1"}),
        error(500, "oops", {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        Chunks(delta(role="assistant"), {"error": {"message": "busy"}}),
        Chunks(delta(role="assistant")),
    ],
)
def test_a_passing_fault_is_retried_while_nothing_has_been_sent(client, model, fault):
    model.replies(fault, "Hi")

    assert client.ask().text == "Hi"


def test_a_long_wait_is_passed_on_to_the_client(client, model):
    model.replies(error(429, "slow down", {"Retry-After": "120"}))

    with pytest.raises(openai.RateLimitError) as raised:
        client.ask()

    assert raised.value.response.headers["Retry-After"] == "120"
    assert raised.value.code == "rate_limit_exceeded"


def test_retries_and_re_asks_share_six_requests(plain, model):
    model.always(lambda _: error(503, "busy", NOW) if len(model.requests) % 2 else "No.")

    assert plain.ask(tools=TOOLS, tool_choice="required").status == "failed"
    assert len(model.requests) == 6


@pytest.mark.parametrize(
    ("fault", "status", "mention"),
    [
        (error(400, "bad temperature"), 400, "bad temperature"),
        (error(404, "The model `x` does not exist"), 404, "does not exist"),
        (error(401, "Incorrect API key sk-abc"), 502, "CALLWRIGHT_UPSTREAM_API_KEY"),
        (HttpError(502, "Bad Gateway", NOW), 502, "Bad Gateway"),
        (HttpError(200, {"hello": "world"}), 502, "broke off"),
    ],
)
def test_a_refusal_is_explained(client, model, fault, status, mention):
    model.always(fault)

    with pytest.raises(openai.APIStatusError, match=mention) as raised:
        client.ask()

    assert raised.value.status_code == status
    assert "sk-abc" not in raised.value.message


@pytest.mark.parametrize(
    "fault",
    [
        error(400, "This model's maximum context length is 8192 tokens."),
        error(
            400, "the request exceeds the available context size", type="exceed_context_size_error"
        ),
        error(400, "Too big.", code="context_length_exceeded"),
        error(500, "Context size has been exceeded."),
        HttpError(400, {"object": "error", "message": "Input exceeds the maximum allowed length"}),
        HttpError(400, [{"error": {"message": "The input exceeds the maximum number of tokens"}}]),
        HttpError(400, {"error": "The number of tokens is greater than the context length"}),
        HttpError(200, {"error": {"message": "prompt is too long: 9 > 8", "code": 400}}),
    ],
)
def test_overflow_has_one_code_and_is_not_retried(client, model, fault):
    model.always(fault)

    with pytest.raises(openai.BadRequestError) as raised:
        client.ask(tools=TOOLS)

    assert (raised.value.code, len(model.requests)) == ("context_length_exceeded", 1)


def test_overflow_after_the_stream_has_begun(streaming, model):
    model.replies(Chunks(delta(content="A"), {"error": {"message": "maximum context length is 9"}}))

    assert streaming.ask().error_code == "context_length_exceeded"


def test_text_that_has_gone_out_is_not_said_again_with_less_history(streaming, model):
    model.always(Chunks(delta(content="A"), {"error": {"message": "maximum context length is 9"}}))
    history = [user("Hi"), {"role": "assistant", "content": "Hi"}, user("More")]

    answer = streaming.ask(history, truncation="auto")

    assert (answer.text, answer.error_code) == ("A", "context_length_exceeded")


def test_a_silent_upstream_times_out(start):
    model, client = start(upstream={"timeout_seconds": 0.2})
    model.replies(Chunks(delta(content="Hi"), 60))

    assert "silent for 0.2 s" in client.ask().error.message


def test_hanging_up_on_a_stream_cancels_the_upstream_request(server, model):
    model.replies(Chunks(delta(content="Hi"), 60))

    with server.client.responses.create(model="m", input="Hi", stream=True) as stream:
        response_id = next(stream).response.id

    assert model.requests[0].hung_up.wait(20)
    stored = eventually(
        lambda: request(f"{server.base_url}/responses/{response_id}")[1].get("status")
    )
    assert stored == "cancelled"


def test_hanging_up_on_a_plain_request_does_too(server, model):
    model.replies(Chunks(60))

    with pytest.raises(openai.APITimeoutError):
        server.client.responses.create(model="m", input="Hi", timeout=0.5)

    assert model.requests[0].hung_up.wait(20)


def test_connections_are_reused(client, model):
    model.always(Reply("Hi"))

    for _ in range(12):
        client.ask()

    opened_for_detection = 3
    assert len({asked.client_port for asked in model.requests}) <= opened_for_detection
