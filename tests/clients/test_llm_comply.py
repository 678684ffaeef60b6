"""`llm-comply`, which checks a server against the specifications of the protocols."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from callwright.testing import call


@pytest.mark.parametrize(
    ("protocol", "name", "count"),
    [
        ("open-responses", "gpt-5", 13),  # For a name like this, it runs its test of reasoning too.
        ("openai-chat", "my-model", 8),
        ("anthropic", "my-model", 8),
    ],
)
def test_every_test_passes(server, model, protocol, name, count):
    model.always(lambda asked: call("get_weather", location="Oslo") if asked.tools else "Hello.")
    program = Path(sys.executable).with_name("llm-comply")

    command = [program, "-u", server.base_url, "-k", "unused", "-m", name, "--format", protocol]
    report = json.loads(subprocess.run([*command, "--json"], stdout=subprocess.PIPE).stdout)

    ran = [one for one in report["results"] if one["status"] != "skipped"]
    assert [one for one in ran if one["status"] != "passed" or one.get("warnings")] == []
    assert len(ran) >= count
