"""Every client is set the same task: find the low stock, then order it, in three model turns."""

import json
import os
import platform
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.chunks import delta, whole_stream

from callwright.testing import call, program, reasoning, scripted_server

HERE = Path(__file__).parent
_OF_CLIENTS = ("LANGSMITH_", "LANGCHAIN_", "OPENAI_", "ANTHROPIC_")
PLAN = """
    const skus = ["tea", "rice"];
    const units = await Promise.all(skus.map((sku) => tools.stock({sku})));
    const low = units.findIndex((left) => left < 10);
    return await tools.order({sku: skus[low], units: 10 - units[low]});
"""


class Task:
    prompt = "Order what is low: tea or rice."
    answer = "I ordered tea."

    def __init__(self, model):
        self.model = model
        self.orders = []

    def script(self, answer=answer):
        stock = [call("stock", sku="tea"), call("stock", sku="rice")]
        self.model.replies([reasoning("Check both."), "Checking.", *stock])
        thought = reasoning("Tea is low.")
        self.model.replies([thought, call("order", sku="tea")], call("order", sku="tea", units="8"))
        # During the pause, the stream is kept alive in the middle of a message.
        self.model.replies(whole_stream(delta(content=answer[:5]), 0.2, delta(content=answer[5:])))

    def script_programs(self):
        """A program that fails before any call, and then one that does it all."""
        self.model.replies(["Checking.", program("return nothing.here")], ["Again.", program(PLAN)])
        self.model.replies(self.answer)

    def check_programs(self, answer):
        """The model's last turn saw its two programs, and none of their calls."""
        assert (answer.endswith(self.answer), self.orders) == (True, [["tea", 8]])
        _, before, last = (one.messages for one in self.model.requests)
        assert last[:-2] == before
        assert [one["content"] for one in last[-2:]] == ["Again.", "ordered 8"]

    def stock(self, sku: str) -> int:
        """Says how many units are left."""
        return {"tea": 2, "rice": 40}[sku]

    def order(self, sku: str, units: int) -> str:
        """Orders more."""
        self.orders.append([sku, units])
        return f"ordered {units}"

    def check(self, answer, orders=None, commentary="Checking.", *, keeps_reasoning=True):
        """The client ran the tools, and the model's last turn saw all that had happened."""
        assert answer.endswith(self.answer)
        assert (self.orders if orders is None else orders) == [["tea", 8]]
        messages = self.model.requests[-1].messages[-6:]
        contents = [one["content"] for one in messages]
        assert contents == [self.prompt, commentary, "2", "40", "", "ordered 8"]
        thoughts = [messages[at].get("reasoning_content") for at in (1, 4)]
        assert thoughts == (["Check both.", "Tea is low."] if keeps_reasoning else [None, None])


@pytest.fixture(scope="session")
def server():
    with scripted_server(allow_mcp=["127.0.0.1"], keep_alive_seconds=0.05) as running:
        yield running


@pytest.fixture
def task(model):
    return Task(model)


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture(autouse=True)
def environment(server, monkeypatch):
    """All that a client is told about Callwright."""
    for name in [name for name in os.environ if name.startswith(_OF_CLIENTS)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.base_url.removesuffix("/v1"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")


@pytest.fixture(scope="session")
def node_modules():
    if not (HERE / "node_modules").exists():
        pytest.fail("First run: npm ci --prefix tests/clients")
    return HERE / "node_modules"


@pytest.fixture
def node(node_modules):
    """Runs a script of this folder, which takes and prints JSON."""

    def run(script, **options):
        command = ["node", HERE / script, json.dumps(options)]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    return run


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "note.txt").write_text("old words\n")
    return folder


@pytest.fixture
def dead_end():
    """A proxy for every address but the server's, which nothing may try to use."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / "home").mkdir()
    return folder


@pytest.fixture
def run_agent(project, home, dead_end):
    """Runs a coding agent in the project, with nothing of ours, and returns its lines of JSON."""
    proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), dead_end)
    env = {"PATH": os.environ["PATH"], "HOME": home, "NO_PROXY": "127.0.0.1"} | proxies

    def run(*command, **variables):
        ended = subprocess.run(
            command,
            cwd=project,
            env=env | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=120,
        )
        return [json.loads(line) for line in ended.stdout.splitlines()]

    return run


@pytest.fixture(scope="session")
def binary(node_modules):
    """A program in the package for this platform, which an install script would have linked."""
    machine = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    return lambda package, path: node_modules / f"{package}-{sys.platform}-{machine}" / path
