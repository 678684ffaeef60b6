"""Checks that an installed wheel works, with its files for the sandbox and for the page."""

import re
import sys
from urllib.parse import urljoin
from urllib.request import urlopen

import callwright
from callwright.testing import program, scripted_server

LINK = re.compile(r'(?:src=|href=|from )"([^"#]+\.(?:js|css|svg))"')


def load(url, loaded):
    """Fetches a file of the page, and all that it links to or imports."""
    if url not in loaded:
        with urlopen(url) as reply:
            loaded[url] = reply.read().decode()
        for link in LINK.findall(loaded[url]):
            load(urljoin(url, link), loaded)
    return loaded


assert callwright.__file__.startswith(sys.prefix), callwright.__file__

with scripted_server() as server:
    server.model.replies(program("return [1, 2, 3].map((n) => n * 2)"), "Done.")
    tools = [{"type": "programmatic_tool_calling"}]
    response = server.client.responses.create(model="scripted", input="Double.", tools=tools)
    assert response.output[1].result == "[2,4,6]", response.output

    files = load(urljoin(server.base_url, "/"), {})
    assert any(url.endswith(".js") for url in files), list(files)

print(f"The wheel runs a program, and serves the inspector's {len(files)} files.")
