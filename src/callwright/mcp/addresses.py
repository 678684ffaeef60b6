"""The address guard: a request may not make Callwright reach into its own network."""

import asyncio
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from callwright.errors import InvalidRequest, SetupError

_NAT64 = ip_network("64:ff9b::/96")
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}


def is_public(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        inner = IPv4Address(parsed.packed[-4:]) if parsed in _NAT64 else None
        if inner := inner or parsed.ipv4_mapped or parsed.sixtofour:
            return is_public(str(inner))
        if parsed.is_site_local:
            return False
    return parsed.is_global and not (parsed.is_multicast or parsed.is_reserved)


def host_of(url: URL) -> str:
    return (url.raw_host or "").rstrip(".")


async def look_up(url: URL) -> list[str]:
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


class AddressGuard:
    def __init__(self, allowed: Iterable[str]) -> None:
        self._allowed = {_host_and_port(one) for one in " ".join(allowed).replace(",", " ").split()}

    @property
    def allowed_hosts(self) -> set[str]:
        hosts = {host for host, _ in self._allowed}
        return hosts if hosts.isdisjoint(_LOOPBACK) else hosts | _LOOPBACK

    def trusts(self, url: URL) -> bool:
        """Whether the operator has allowed this name, whatever its address."""
        return self._allows(host_of(url), url.port)

    async def resolve(self, url: URL) -> list[str]:
        """The addresses to connect to. Raises `OSError` if the name has none."""
        return self.admit(url, await look_up(url))

    def admit(self, url: URL, addresses: list[str]) -> list[str]:
        if self.trusts(url):
            return addresses
        if admitted := [one for one in addresses if is_public(one) or self._allows(one, url.port)]:
            return admitted
        where = f"{url.host_subcomponent}:{url.port}"
        raise InvalidRequest(
            f"The MCP server at {where} has a private address. To let requests use it, start "
            f"Callwright with --allow-mcp {where}.",
            param="tools",
            code="mcp_address_not_allowed",
        )

    def _allows(self, host: str, port: int | None) -> bool:
        return not self._allowed.isdisjoint([(host, port), (host, None)])


def _host_and_port(entry: str) -> tuple[str, int | None]:
    try:
        url = URL(entry if "://" in entry else f"//{entry}")
        is_range = "*" in entry or ("/" in entry and "://" not in entry)
        if host_of(url) and not is_range:
            return host_of(url), url.port
    except ValueError:
        pass
    raise SetupError(f"--allow-mcp takes HOST or HOST:PORT, such as localhost:8000, not '{entry}'.")
