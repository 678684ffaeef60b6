"""Callwright and its peers, each started with one worker, quiet logs and no telemetry."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Json, Server
from callwright.config.folders import cache_folder

KEY = "sk-benchmark-only-0123456789abcdef"

Launch = tuple[list[object], dict[str, str]]  # A command, and its variables.


@dataclass
class Peer:
    name: str
    packages: list[str]
    launch: Callable[[Path, Path, int, str], Launch]
    model: str = "scripted"
    has_state: bool = True


def _callwright(programs: Path, state: Path, port: int, upstream: str) -> Launch:
    flags = ["--upstream", upstream, "--port", port, "--store", state / "store.db"]
    return [sys.executable, "-m", "callwright", "serve", *flags], {}


def _codex_relay(programs: Path, state: Path, port: int, upstream: str) -> Launch:
    flags = ["--bind", "127.0.0.1", "--port", port, "--upstream", upstream]
    history = ["--history-store", "disk", "--history-dir", state / "history"]
    variables = {"RUST_LOG": "error", "TOKIO_WORKER_THREADS": "1"}
    return [programs / "codex-relay", *flags, *history], variables


def _litellm(programs: Path, state: Path, port: int, upstream: str) -> Launch:
    route = {"model": "openai/scripted", "api_base": upstream, "api_key": "none"}
    route["use_chat_completions_api"] = True
    config = {
        "model_list": [{"model_name": "scripted", "litellm_params": route}],
        "litellm_settings": {"telemetry": False, "drop_params": True, "num_retries": 0},
        "general_settings": {"master_key": KEY, "disable_spend_logs": True},
    }
    logs = {"version": 1, "disable_existing_loggers": False}
    logs["loggers"] = {"uvicorn.access": {"level": "ERROR"}}
    flags = ["--host", "127.0.0.1", "--port", port, "--num_workers", 1, "--telemetry", "False"]
    files = ["--config", _saved(state / "config.yaml", config)]
    files += ["--log_config", _saved(state / "logs.json", logs)]
    # Without these it fetches data files as it starts.
    local = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
    variables = {f"LITELLM_LOCAL_{name}": "True" for name in local.split()}
    variables |= {"LITELLM_LOG": "ERROR", "LITELLM_MODE": "PRODUCTION"}
    return [programs / "litellm", *flags, *files], variables


def _ogx(programs: Path, state: Path, port: int, upstream: str) -> Launch:
    def provider(kind: str, **config: object) -> list[Json]:
        return [{"provider_id": kind.split("::")[1], "provider_type": kind, "config": config}]

    def table(name: str) -> Json:
        return {"table_name": name, "backend": "sql"}

    providers = {
        "inference": provider("remote::vllm", base_url=upstream, api_token="none"),
        "responses": provider(
            "inline::builtin",
            persistence={"responses": table("responses")},
            compaction_config={"model_tokenizer_mappings": {}},
        ),
        "files": provider("inline::localfs", storage_dir=str(state), metadata_store=table("files")),
        "tool_runtime": provider("remote::model-context-protocol"),
        "vector_io": [],
    }
    backends = {
        "kv": {"type": "kv_sqlite", "db_path": str(state / "kv.db")},
        "sql": {"type": "sql_sqlite", "db_path": str(state / "sql.db")},
    }
    stores = {name: table(name) for name in ("conversations", "prompts", "connectors")}
    stores["metadata"] = {"namespace": "registry", "backend": "kv"}
    stores["inference"] = table("inference") | {"enabled": False}
    model = {"model_id": "scripted", "provider_id": "vllm", "provider_model_id": "scripted"}
    config = {
        "version": 2,
        "distro_name": "benchmark",
        "apis": list(providers),
        "providers": providers,
        "storage": {"backends": backends, "stores": stores},
        "registered_resources": {"models": [model | {"model_type": "llm"}]},
        "server": {"host": "127.0.0.1", "port": port, "workers": 1, "insecure": True},
    }
    variables = {"OGX_LOGGING": "all=error", "OGX_CONFIG_DIR": str(state)}
    variables["OGX_CONFIG"] = str(_saved(state / "config.yaml", config))
    app = ["--factory", "ogx.core.server.server:create_app", "--port", port]
    return [programs / "uvicorn", *app, "--no-access-log", "--log-level", "error"], variables


def _saved(path: Path, value: Json) -> Path:
    path.write_text(json.dumps(value))  # JSON is also YAML.
    return path


PEERS = {
    peer.name: peer
    for peer in (
        Peer("callwright", [], _callwright),
        Peer("codex-relay", ["codex-relay"], _codex_relay),
        # It keeps responses only in a spend-log database.
        Peer("litellm", ["litellm[proxy]"], _litellm, has_state=False),
        Peer("ogx", ["ogx", "uvloop", "httptools"], _ogx, model="vllm/scripted"),
    )
}


def install(peer: Peer) -> tuple[Path, str]:
    """Returns the folder of its programs, and its version."""
    home = cache_folder() / "peers" / peer.name if peer.packages else Path(sys.prefix)
    if peer.packages:
        python = ["--python", "3.12"] if peer.name == "ogx" else []
        subprocess.run(["uv", "venv", "-q", "--allow-existing", *python, home], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "-p", home, *peer.packages], check=True)
    ask = f"import importlib.metadata as m; print(m.version('{peer.name}'))"
    version = subprocess.check_output([home / "bin" / "python", "-c", ask], text=True)
    return home / "bin", version.strip()


@contextmanager
def running(peer: Peer, programs: Path, upstream: str) -> Iterator[tuple[Server, float]]:
    """Yields the server, and the seconds that it took to answer its first request."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as state, Path(state, "log").open("w+") as log:
        command, variables = peer.launch(programs, Path(state), port, upstream)
        quiet = {"OTEL_SDK_DISABLED": "true", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1"}
        environment = os.environ | quiet | variables | {"HOME": state}
        began, url = time.monotonic(), f"http://127.0.0.1:{port}/v1"
        with subprocess.Popen(
            list(map(str, command)), cwd=state, env=environment, stdout=log, stderr=log
        ) as process:
            try:
                while not _answers(f"{url}/models"):
                    if process.poll() is not None:
                        raise RuntimeError(f"{peer.name} ended:\n{Path(log.name).read_text()}")
                    time.sleep(0.01)
                yield Server(process.pid, url), time.monotonic() - began
            finally:
                process.kill()


def _answers(url: str) -> bool:
    try:
        urllib.request.urlopen(url).close()
    except urllib.error.HTTPError:
        pass
    except OSError:
        return False
    return True
