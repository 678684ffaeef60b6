"""Requests that an SDK would refuse to make."""

import json
import urllib.error
import urllib.request


def request(url, body=None, headers=None, method=None):
    """The status and the JSON of the reply."""
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, data, headers or {}, method=method)
        ) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as error:
        with error:
            return error.status, json.load(error)
