"""Starting the server: settings, and what a mistake in them looks like."""

import socket
import sys

import psutil
import pytest
from support.processes import run, serve

NOWHERE = "http://127.0.0.1:9/v1"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--upstream", NOWHERE, "--host", "0.0.0.0"], "only on loopback"),
        (["--upstream", "localhost:8000"], "must be a URL"),
        (["--upstream", "http://me:secret@localhost/v1"], "CALLWRIGHT_UPSTREAM_API_KEY"),
        (["--upstream", NOWHERE, "--port", "70000"], "port"),
        (["--model", "missing.gguf"], "neither a GGUF file"),
        (["--config", "missing.toml"], "missing.toml"),
        (["--store", "mysql://localhost/db"], "postgresql://"),
        (["--store", "postgresql://me:secret@127.0.0.1:9/db"], "store postgresql://127.0.0.1:9:"),
        (["--upstream", NOWHERE, "--host", "0.0.0.0", "--workers", "2"], "only on loopback"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, flags, message):
    result = run("serve", "--port", 0, "--store", tmp_path / "store.db", *flags)

    assert result.returncode == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("serve", "--store", tmp_path / "s.db", "--upstream", NOWHERE, "--port", port)

    assert "in use" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[limits]\ntols = 3", "tols"),
        ("[limits]\ntools = 'many'", "limits.tools"),
        ("[upstream.overrides]\nnative_tool = false", "native_tool"),
        ("[upstream]\nprofile = 'vlm'", "vllm"),
        ("port = ", "line 1"),
        ("[upstreams.a]\nurl = 3", "upstreams.a.url"),
        ("[upstreams.a]\nulr = 'http://a'", "`upstreams.a`: Object contains unknown field `ulr`"),
        ("[upstreams.a]\nurl = 'http://a'", "no entry of [models]"),
        ("[upstreams.a]\nurl = 'http://a'\napi_key_env = 'UNSET'", "upstreams.a.api_key_env"),
        ("[models.m]\nupstream = 'a'", "models.m.upstream"),
        ("[models.m]\nfallbacks = ['n']", "models.m.fallbacks"),
        ("[upstream]\nmodel = 'a.gguf'\n[models.m]\nmodel = 'b.gguf'", "models.m.model"),
        ("[mcp.servers.a]\ncommand = ''", "mcp.servers.a"),
        ("[mcp.servers.a]\ncommand = 'a'\narg = []", "unknown field `arg`"),
        ("[oidc]\nissuer = 'http://example.com'\naudience = 'a'", "https"),
        ("[oidc]\nissuer = 'https://example.com'", "audience"),
    ],
)
def test_a_mistake_in_the_config_names_the_key(tmp_path, text, message):
    (tmp_path / "config.toml").write_text(f"{text}\n")

    flags = ("--port", 0, "--store", tmp_path / "store.db")

    result = run("serve", "--config", tmp_path / "config.toml", *flags)

    assert result.returncode == 1
    assert message in result.stderr


def test_variables_outrank_a_config_as_windows_saves_it(upstream, tmp_path):
    model, url = upstream
    model.replies("Hi")
    config = tmp_path / "config.toml"
    config.write_text(f'[upstream]\r\nurl = "{url}"\r\nmodel = "from-file"\r\n', "utf-8-sig")
    variables = {"CALLWRIGHT_MODEL": "from-variable", "CALLWRIGHT_STORE": str(tmp_path / "s.db")}

    with serve("--config", config, env=variables) as served:
        assert served.client.ask().model == "from-variable"

    assert served.process.returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory map")
def test_with_an_upstream_no_model_or_sandbox_code_is_loaded(upstream, tmp_path):
    model, url = upstream
    model.replies("Hi")

    with serve("--upstream", url, "--store", tmp_path / "store.db") as served:
        served.client.ask()
        process = psutil.Process(served.process.pid)
        loaded = " ".join(region.path for region in process.memory_maps())
        assert not process.children()

    assert "msgspec" in loaded
    for heavy in ("xllamacpp", "wasmtime", "numpy", "llguidance", "tree_sitter", "pydantic"):
        assert heavy not in loaded
