"""An MCP server as one request may use it: the request's wishes, under the operator's rules."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeVar, cast

from yarl import URL

from callwright.config.rights import Grant
from callwright.config.settings import McpConfig, McpRule, McpServerConfig
from callwright.errors import InvalidRequest
from callwright.mcp.addresses import AddressGuard, host_of
from callwright.mcp.operator import configured_servers
from callwright.protocol.items import ListedTool
from callwright.protocol.tools import McpApprovalRules, McpFilter, McpServerTool

T = TypeVar("T")

_HEADER = re.compile(r"[!#$%&'*+.^`|~\w-]+: [\t -~]*", re.ASCII)
_SOUNDS_SECRET = re.compile(r"auth|token|key|secret|cookie|passw|credential|session", re.I)
_SHORTEST_SECRET = 5
_OPAQUE = re.compile(r".{20}|\d[a-z]+\d|[a-z]\d+[a-z]", re.I)  # Long, or like a code.


@dataclass
class Server:
    spec: McpServerTool
    target: McpServerConfig  # With the credentials of the request or of the operator.
    address: str  # What an approval is bound to.
    rules: list[McpRule]
    guard: AddressGuard | None  # None for a server of the operator's.

    @property
    def label(self) -> str:
        return self.spec.server_label

    def offers(self, tool: ListedTool) -> bool:
        allowed = self.spec.allowed_tools
        wanted = McpFilter(allowed) if isinstance(allowed, list) else allowed or McpFilter()
        return _matches(wanted, tool.name, tool.is_read_only) and not self._is_ruled(
            "forbid", tool.name
        )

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

    def scrubbed(self, value: T, *, is_error: bool = False) -> T:
        """What a server sent, without the credentials that it may have echoed."""
        secrets = self._secrets(is_error=is_error)
        return cast(T, _without(secrets, value)) if secrets else value

    def _secrets(self, *, is_error: bool) -> list[str]:
        url, headers = URL(self.target.url or ""), self.target.headers
        values = [url.password or "", *filter(_OPAQUE.search, url.parts if is_error else ())]
        for name, given in [*headers.items(), *self.target.env.items(), *url.query.items()]:
            value = str(given)
            # A short word under a harmless name, such as a region, may well belong in a result.
            is_suspect = is_error or _OPAQUE.search(value) or _SOUNDS_SECRET.search(value)
            if (name in headers and is_suspect) or _SOUNDS_SECRET.search(name):
                values += [value, value.rpartition(" ")[2]]
        return [value for value in values if len(value) >= _SHORTEST_SECRET]

    def _is_ruled(self, action: str, name: str) -> bool:
        patterns = (one for rule in self.rules if rule.action == action for one in rule.tools)
        return any(fnmatchcase(name, pattern) for pattern in patterns)


class Servers:
    def __init__(self, config: McpConfig, guard: AddressGuard) -> None:
        self._configured = configured_servers(config)
        self._rules = config.rules
        self._guard = guard

    async def resolve(self, spec: McpServerTool, param: str, grant: Grant) -> Server:
        if spec.server_url is None:
            return self._operators(spec, param, grant)
        url = _parse(spec.server_url, f"{param}.server_url")
        grant.require_mcp_server(host_of(url), param)
        with suppress(OSError, UnicodeError):  # Connecting will report a name with no address.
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
        return [
            rule
            for rule in self._rules
            if any(fnmatchcase(name.lower(), rule.server.lower()) for name in known)
        ]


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


def _without(secrets: list[str], value: object) -> object:
    if isinstance(value, list):
        return [_without(secrets, one) for one in value]
    if isinstance(value, dict):
        return {_without(secrets, key): _without(secrets, one) for key, one in value.items()}
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, "[redacted]")
    return value


def _matches(wanted: McpFilter, name: str, is_read_only: bool) -> bool:
    is_named = wanted.tool_names is None or name in wanted.tool_names
    return is_named and wanted.read_only in (None, is_read_only)
