"""An MCP server as one request may use it: the request's wishes, under the operator's rules."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from yarl import URL

from callwright.config.rights import Grant
from callwright.config.settings import McpConfig, McpRule, McpServerConfig
from callwright.errors import InvalidRequest, SetupError
from callwright.mcp.addresses import AddressGuard, host_of
from callwright.mcp.credentials import Credentials
from callwright.mcp.operator import configured_servers
from callwright.protocol.items import ListedTool
from callwright.protocol.tools import McpApprovalRules, McpFilter, McpServerTool

_HEADER = re.compile(r"[!#$%&'*+.^`|~\w-]+: [\t -~]*", re.ASCII)
_HOST_PATTERN = re.compile(r"[\w*?\[\]!.-]*[\w*?\]]|[0-9a-f*]*:[0-9a-f*]*:[0-9a-f:.*]*", re.ASCII)


@dataclass
class Server:
    spec: McpServerTool
    target: McpServerConfig  # With the credentials of the request or of the operator.
    address: str  # What an approval is bound to.
    rules: list[McpRule]
    guard: AddressGuard | None  # None for a server of the operator's.
    instructions: str = ""  # The server's own, for the model. They come with its listing.

    @property
    def label(self) -> str:
        return self.spec.server_label

    @cached_property
    def credentials(self) -> Credentials:
        return Credentials(self.target)

    def offers(self, tool: ListedTool) -> bool:
        allowed = self.spec.allowed_tools
        wanted = McpFilter(allowed) if isinstance(allowed, list) else allowed or McpFilter()
        if tool.name in (self.spec.excluded_tools or ()) or self._is_ruled("forbid", tool.name):
            return False
        return _matches(wanted, tool.name, tool.is_read_only)

    def needs_approval(self, name: str, *, is_read_only: bool) -> bool:
        wish = self.spec.require_approval
        if self._is_ruled("require_approval", name):
            return True
        if not isinstance(wish, McpApprovalRules):
            return wish != "never"
        # An empty filter waives nothing, although as `allowed_tools` it would match everything.
        rules = [one if one != McpFilter() else None for one in (wish.always, wish.never)]
        always, never = (bool(one and _matches(one, name, is_read_only)) for one in rules)
        return always or not never

    def _is_ruled(self, action: str, name: str) -> bool:
        patterns = (one for rule in self.rules if rule.action == action for one in rule.tools)
        return any(fnmatchcase(name, pattern) for pattern in patterns)


class Servers:
    def __init__(self, config: McpConfig, guard: AddressGuard) -> None:
        written = configured_servers(config)
        self._configured = {name: one for name, one in written.items() if not one.disabled}
        self._rules = config.rules
        self._guard = guard
        hosts = [host_of(URL(one.url)) for one in self._configured.values() if one.url]
        for rule in config.rules:
            _require_a_match(rule, {*written, *hosts, *guard.allowed_hosts})

    @property
    def labels(self) -> list[str]:
        return list(self._configured)

    async def resolve(self, spec: McpServerTool, param: str, grant: Grant) -> Server:
        if spec.server_url is None:
            return self._operators(spec, param, grant)
        url = _parse(spec.server_url, f"{param}.server_url")
        grant.require_mcp_server(host_of(url), param)
        with suppress(OSError, UnicodeError):  # Connecting will report a name with no address.
            if not self._guard.trusts(url):
                await self._guard.resolve(url)
        target = McpServerConfig(url=str(url), headers=_headers(spec, param))
        return Server(spec, target, str(url), self._rules_for(url), self._guard)

    def _operators(self, spec: McpServerTool, param: str, grant: Grant) -> Server:
        label = spec.server_label
        grant.require_mcp_server(label, param)
        target = self._configured.get(label)
        if target is None:
            message = f"The MCP server '{label}' needs a 'server_url': the config has no such name."
            code = "missing_required_parameter"
            raise InvalidRequest(message, param=f"{param}.server_url", code=code)
        if spec.authorization or spec.headers:
            message = f"The MCP server '{label}' takes its credentials from the config."
            raise InvalidRequest(message, param=param)
        rules = self._rules_for(URL(target.url or ""), label)
        return Server(spec, target, f"configured as {label}", rules, None)

    def _rules_for(self, url: URL, *names: str) -> list[McpRule]:
        """A rule for a configured server also holds for a request that gives its URL."""
        known = {*names, host_of(url)}
        for name, server in self._configured.items():
            other = URL(server.url or "")
            if server.url and (host_of(other), other.port) == (host_of(url), url.port):
                known.add(name)
        return [rule for rule in self._rules if _is_about(rule, known)]


def _is_about(rule: McpRule, names: set[str]) -> bool:
    return any(fnmatchcase(name.lower(), rule.server.lower()) for name in names)


def _require_a_match(rule: McpRule, known: set[str]) -> None:
    """A misspelt rule would allow everything. A request may name any public host, though."""
    pattern = rule.server.lower()
    is_for_hosts = pattern.startswith("*") or "." in pattern or ":" in pattern
    if not (_is_about(rule, known) or (is_for_hosts and _HOST_PATTERN.fullmatch(pattern))):
        raise SetupError(
            f"The MCP rule '{rule.action}' for the server '{rule.server}' can match no server. "
            "Give a public host without scheme or port, such as mcp.example.com, or a name from "
            f"the configured servers or --allow-mcp: {', '.join(sorted(known)) or 'there is none'}."
        )


def _parse(server_url: str, param: str) -> URL:
    with suppress(ValueError):
        url = URL(server_url)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    raise InvalidRequest("An MCP server needs an http or https URL.", param=param)


def _headers(spec: McpServerTool, param: str) -> dict[str, str]:
    headers = {name.lower(): value.strip() for name, value in (spec.headers or {}).items()}
    if spec.authorization:
        headers["authorization"] = f"Bearer {spec.authorization.strip().removeprefix('Bearer ')}"
    for name, value in headers.items():
        if name == "host" or ":" in name or not _HEADER.fullmatch(f"{name}: {value}"):
            message = f"A header or the token of the MCP server '{spec.server_label}' is invalid."
            raise InvalidRequest(message, param=f"{param}.headers")
    return headers


def _matches(wanted: McpFilter, name: str, is_read_only: bool) -> bool:
    is_named = wanted.tool_names is None or name in wanted.tool_names
    return is_named and wanted.read_only in (None, is_read_only)
