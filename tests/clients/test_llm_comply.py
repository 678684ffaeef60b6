"""`llm-comply`, which checks a server against the Open Responses specification."""

import json
import subprocess
import sys
from pathlib import Path

from callwright.testing import call


def test_every_responses_test_passes(server, model):
    model.always(lambda asked: call("get_weather", location="Oslo") if asked.tools else "Hello.")
    program = Path(sys.executable).with_name("llm-comply")

    # For a name like this one, it runs its test of reasoning too.
    command = [program, "-u", server.base_url, "-k", "unused", "-m", "gpt-5", "--json"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)

    assert [
        one for one in report["results"] if one["status"] != "passed" or one.get("warnings")
    ] == []
    assert len(report["results"]) >= 13
