"""Each example, with a scripted model that repeats the results of the calls it is given."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from support.snippets import ROOT, execute

from callwright.testing import call, program

EXAMPLES = ROOT / "examples"


def echo(asked):
    return asked.last_message


@pytest.fixture
def example(server, model, upstream, capsys):
    def example(name, *arguments):
        path = EXAMPLES / f"{name}.py"
        execute(path.read_text(), path, server, upstream_url=upstream[1], arguments=arguments)
        return capsys.readouterr().out

    return example


def test_the_readme_and_this_file_have_every_example():
    readme, tests = (EXAMPLES / "README.md").read_text(), Path(__file__)

    for path in EXAMPLES.glob("*.py"):
        assert path.name in readme
        assert f'"{path.stem.removesuffix("_mcp_server")}"' in tests.read_text()


@pytest.mark.parametrize("name", ["calendar_server_state", "calendar_client_state"])
def test_the_calendar(example, model, name):
    model.replies(call("get_calendar_events", date="2026-04-02"), echo)

    assert "12:30 Design review" in example(name)


@pytest.mark.parametrize("name", ["inventory", "inventory_program"])
def test_the_inventory(example, model, name):
    code = """
        const have = await tools.get_inventory({sku: "sku_123"});
        const need = await tools.get_demand({sku: "sku_123"});
        return have.available_units - need.requested_units;
    """
    model.replies(program(code), echo)

    assert example(name) == "11\n"


def test_the_inventory_takes_at_most_20_lines_of_text():
    lines = (EXAMPLES / "inventory.py").read_text().splitlines()

    assert len([line for line in lines if line]) <= 20


def test_the_orders(example, model):
    code = """
        const orders = await tools.list_orders({customer_id: "c_204"});
        const all = await Promise.all(orders.map(({order_id}) => tools.get_shipment({order_id})));
        return orders.filter((_, i) => all[i].status === "delayed").map((order) => order.product);
    """
    model.replies(program(code), echo)

    assert example("orders").endswith('["rug","clock"]\n')


@pytest.mark.parametrize(("typed", "said"), [("y", "kitchen lamp is now off"), ("", "denied")])
def test_the_lamps(example, upstream, monkeypatch, typed, said):
    upstream[0].replies(call("mcp__lamps__switch_off", room="kitchen"), echo)
    monkeypatch.setattr("builtins.input", lambda prompt: print(prompt) or typed)

    printed = example("lamps")

    assert "Run lamps.switch_off(room='kitchen')?" in printed
    assert said in printed


@pytest.fixture
def support_desk(server):
    command = [sys.executable, "-u", (EXAMPLES / "support_desk").with_suffix(".py"), "0"]
    environment = os.environ | {"OPENAI_BASE_URL": server.base_url}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://\S+", process.stdout.readline())[0]
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
                yield http
        finally:
            process.terminate()


def test_the_support_desk(support_desk, model):
    def post(path, **body):
        return list(map(json.loads, support_desk.post(path, **body).text.splitlines()))

    model.replies(call("get_order", order_id=7), call("refund_order", order_id=7), echo)

    _, looked_up, paused = post("/questions", content="Please refund order 7.")
    path = f"/decisions/{paused['pending'][0]['id']}"
    assert json.loads(looked_up["output"])["product"] == "kettle"
    assert support_desk.post(path, json={"approve": "no"}).status_code == 400
    with ThreadPoolExecutor() as pool:
        clicks = list(pool.map(lambda _: post(path, json={"approve": True}), range(2)))

    for *events, result in clicks:
        assert "".join(one.get("text", "") for one in events) == "Refunded 40 euros."
        assert result == {"type": "result", "answer": "Refunded 40 euros.", "pending": []}
    assert [one["euros_refunded"] for one in support_desk.get("/orders").json()] == [40, 0]


def test_the_invoice(example, model):
    lines = [{"product": "Lamp", "quantity": 2, "unit_price": 19.95}]
    invoice = {"number": "7", "issued_on": "2026-03-14", "lines": lines, "currency": "EUR"}
    model.replies(*(json.dumps(invoice | {"total": total}) for total in (39.9, 50)))

    assert json.loads(example("invoice")) == invoice | {"total": 39.9}
    assert "INV-2041" in model.requests[0].last_message
    with pytest.raises(SystemExit, match="do not add up"):
        example("invoice")


def test_the_documents(example, model):
    model.replies(call("search_documents", query='returning an "unused* NOT (product'), echo)

    best = json.loads(example("documents"))[0]

    assert best["file"] == "returns.md"
    assert "45 days" in best["text"]


def test_the_detector(example, model, monkeypatch):
    """With a stand-in for `transformers`, which is no dependency of the project."""

    def detect(photo, threshold):
        box = {"xmin": 1, "ymin": 2, "xmax": 30, "ymax": 40}
        return [{"label": photo.removesuffix(".jpg"), "score": 0.987, "box": box}]

    detect.model = SimpleNamespace(config=SimpleNamespace(label2id={"cat": 17}))
    library = SimpleNamespace(pipeline=lambda task, model: detect)
    monkeypatch.setitem(sys.modules, "transformers", library)
    model.replies(call("detect_objects"), echo)

    box = {"x1": 1, "y1": 2, "x2": 30, "y2": 40}
    found = {"name": "cat", "class": 17, "confidence": 0.99, "box": box}
    assert json.loads(example("detector", "cat.jpg")) == [found]
