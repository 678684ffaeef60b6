"""Requests that an SDK would refuse to make."""

import json
import urllib.error
import urllib.request
from urllib.parse import urlsplit

from support.wire import check_body


def request(url, body=None, headers=None, method=None):
    """The status and the JSON of the reply."""
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, data, headers or {}, method=method)
        ) as reply:
            status, answer = reply.status, json.load(reply)
    except urllib.error.HTTPError as error:
        with error:
            status, answer = error.status, json.load(error)
    check_body(urlsplit(url).path, answer)
    return status, answer
