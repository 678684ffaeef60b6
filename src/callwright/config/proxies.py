"""Which forward proxy the environment names for a URL. This machine is always reached directly."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL

from callwright.errors import SetupError


def proxy_for(url: URL) -> URL | None:
    name = f"{url.scheme}_proxy"
    host = (url.raw_host or "").rstrip(".")
    exceptions = _variable("no_proxy").lower().replace(",", " ").split()
    if not (given := _variable(name)) or is_this_machine(host):
        return None
    if any(_covers(entry, host, url.port) for entry in exceptions):
        return None
    with suppress(ValueError):
        proxy = URL(given if "://" in given else f"http://{given}")
        if proxy.scheme in ("http", "https") and proxy.host and proxy.port:
            return proxy
    raise SetupError(  # Without its value, which may hold a password.
        f"{name.upper()} must be a URL such as http://proxy.example.com:3128. "
        f"To do without it, add {host} to NO_PROXY."
    )


def is_this_machine(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return f".{host}".endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _variable(name: str) -> str:
    return os.environ.get(name, os.environ.get(name.upper(), "")).strip()


def _covers(entry: str, host: str, port: int | None) -> bool:
    """An entry is `*`, a domain, an address or a range. It may end in a port."""
    if entry.count(":") == 1 or "]:" in entry:
        entry, _, only_port = entry.rpartition(":")
        if only_port != str(port):
            return False
    if entry == "*":
        return True
    try:
        address = ip_address(host)
    except ValueError:
        return f".{host}".endswith(f".{entry.lstrip('*').strip('.')}")
    with suppress(ValueError):
        return address in ip_network(entry.strip("[]"), strict=False)
    return False
