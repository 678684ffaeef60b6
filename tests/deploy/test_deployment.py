"""The commands in the deployment files, run as processes. No container is built or started."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import yaml
from support.processes import run, serve
from support.snippets import ROOT


def is_healthy(port):
    dockerfile = (ROOT / "Dockerfile").read_text()
    _, *arguments = json.loads(re.search(r"^HEALTHCHECK .*?CMD (.*)", dockerfile, re.MULTILINE)[1])
    variables = os.environ | {"CALLWRIGHT_PORT": str(port)}
    checked = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True)
    return checked.returncode == 0


def test_the_services_of_the_compose_file_and_the_health_check(upstream, cluster):
    (model, url), key = upstream, secrets.token_hex(32)
    model.replies("Hi")
    given = {"CALLWRIGHT_KEY": key, "CALLWRIGHT_UPSTREAM": url, "POSTGRES_PASSWORD": "unused"}
    text = re.sub(
        r"\$\{(\w+):.*?\}",
        lambda one: f'"{given.get(one[1], "")}"',
        (ROOT / "compose.yaml").read_text(),
    )
    first_key, server = map(yaml.safe_load(text)["services"].get, ("first-key", "callwright"))
    store = {"CALLWRIGHT_STORE": cluster.new_database()}

    for _ in range(2):
        made = run(*first_key["command"], env=first_key["environment"] | store)
        assert (made.returncode, key in made.stdout + made.stderr) == (0, False)

    with serve(*server["command"][1:], env=server["environment"] | store, api_key=key) as served:
        port = urlsplit(served.base_url).port
        assert (served.client.ask().text, is_healthy(port)) == ("Hi", True)
    assert not is_healthy(port)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_takes_the_unit(tmp_path):
    text = (ROOT / "deploy/callwright.service").read_text()
    (unit := tmp_path / "callwright.service").write_text(
        text.replace("/opt/callwright", sys.prefix)
    )

    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)

    assert (verified.returncode, "callwright" in verified.stderr) == (0, False)
