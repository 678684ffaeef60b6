"""The embedded path on a real model, too small to be right but held to being valid."""

import json

import jsonschema_rs
import openai
import psutil
import pytest
from support.client import Client
from support.processes import eventually, run, serve
from support.tools import PROGRAMS, for_programs, output, tool

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PAINT = tool(
    "paint", colour={"enum": ["red", "blue"]}, coats={"type": "integer", "minimum": 1, "maximum": 3}
)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve(
        "--model", SMALL_MODEL, "--store", tmp_path_factory.mktemp("store") / "s.db"
    ) as served:
        yield served


def test_the_converted_model_knows_a_fact_and_is_greedy(served):
    question = {
        "input": "What is the capital of France?",
        "model": "gpt-5",
        "max_output_tokens": 20,
    }

    answer = served.client.ask(**question)
    streamed = Client(served.client.sdk, stream=True).ask(**question)

    assert "Paris" in answer.text
    assert streamed.text == answer.text
    assert answer.model == SMALL_MODEL
    assert answer.usage.output_tokens > 0


def test_it_makes_no_embeddings(served):
    with pytest.raises(openai.BadRequestError, match="makes no embeddings"):
        served.client.sdk.embeddings.create(model="any", input="tea")


def test_a_forced_call_is_constrained_and_its_result_is_read(served):
    first = served.client.ask(
        "Paint the door green, ten times.",
        tools=[PAINT],
        tool_choice="required",
        parallel_tool_calls=False,
    )
    second = served.client.ask(
        [output(first.made[0], "The door is painted.")],
        previous_response_id=first.id,
        max_output_tokens=20,
    )

    [(name, arguments)] = first.calls
    assert name == "paint"
    assert jsonschema_rs.is_valid(PAINT["parameters"], arguments)
    assert second.text


def test_it_writes_a_program_that_the_sandbox_runs(served):
    height = for_programs(tool("peak", name="string")) | {"description": "Height of a mountain."}

    answer = served.client.ask(
        "How high is Rigi?", tools=[PROGRAMS, height], tool_choice=PROGRAMS, max_output_tokens=200
    )

    assert answer.kinds[0] == "program"
    assert answer.kinds[1] in ("function_call", "program_output")


def test_a_text_format_is_constrained(served):
    schema = tool("_", warm="boolean")["parameters"] | {"additionalProperties": False}
    text = {"format": {"type": "json_schema", "name": "verdict", "schema": schema}}

    assert list(json.loads(served.client.ask("Is fire warm?", text=text).text)) == ["warm"]


@pytest.mark.parametrize("token", ["<|im_end|>", "<file_sep>"])
def test_special_tokens_stay_text(served, token):
    def tokens_in(text):
        return served.client.ask(text, max_output_tokens=1).usage.input_tokens

    assert tokens_in(f"a{token}") - tokens_in("a") > 2


def test_overflow_is_reported(served):
    with pytest.raises(openai.BadRequestError) as raised:
        served.client.ask("word " * 9000)

    assert raised.value.code == "context_length_exceeded"


@pytest.mark.usefixtures("served")  # Which has cached the model.
def test_the_engine_is_restarted_and_never_outlives_the_server(tmp_path):
    with serve(
        "--model", SMALL_MODEL, "--store", tmp_path / "s.db", env={"HF_HUB_OFFLINE": "1"}
    ) as served:
        server = psutil.Process(served.process.pid)
        server.children()[0].kill()
        eventually(lambda: not server.children())

        assert served.client.ask(max_output_tokens=4).text
        [engine] = server.children()
        served.kill()

    eventually(lambda: not engine.is_running() or engine.status() == psutil.STATUS_ZOMBIE)


def test_a_file_that_is_not_a_model(tmp_path):
    (tmp_path / "notes.gguf").write_text("These are not weights.")

    result = run("serve", "--model", tmp_path / "notes.gguf", "--store", tmp_path / "s.db")

    assert result.returncode == 1
    assert "Cannot run the model" in result.stderr
    assert "Traceback" not in result.stderr


def test_eval_asks_the_embedded_model_in_both_ways(tmp_path):
    cases = tmp_path / "cases.jsonl"
    cases.write_text(json.dumps({"input": "Say hello.", "tools": [], "expected": []}))

    done = run("eval", cases, "--model", SMALL_MODEL, "--max-output-tokens", "8", "--json")

    scores = json.loads(done.stdout)["scores"]
    assert {way: score["right"] for way, score in scores.items()} == {
        "straight": 1,
        "callwright": 1,
    }
