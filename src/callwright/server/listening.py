"""The socket that the server, or all of its workers, accept connections on."""

import errno
import os
import socket
import sys

from yarl import URL

from callwright.config.settings import Config
from callwright.errors import SetupError

BACKLOG = 4096


def listen(config: Config) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        listener = socket.create_server((config.host, config.port), family=family, backlog=BACKLOG)
    except OSError as fault:
        number = fault.errno or 0
        cause = os.strerror(number).lower() if number > 0 else "there is no such host"
        remedy = "--port" if number in (errno.EADDRINUSE, errno.EACCES) else "--host"
        message = f"Cannot listen on {config.host}:{config.port}: {cause}. Try another {remedy}."
        raise SetupError(message) from None
    if sys.platform == "linux":  # Connections inherit it: one that reads nothing is dropped.
        milliseconds = int(config.limits.stalled_client_seconds * 1000)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
    return listener


def base_url(config: Config, listener: socket.socket) -> str:
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(config.host, config.host)
    return str(URL.build(scheme="http", host=host, port=listener.getsockname()[1], path="/v1"))
