"""Every setting, with its default and its bounds."""

import os
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
import platformdirs
from msgspec import Meta, Struct, field

from callwright.config.profiles import PROFILES, Profile
from callwright.config.rights import Rights
from callwright.config.urls import is_web_url, require_private_channel

Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]
ProgramsMode = Literal["asked", "offered", "first"]
MIB = 1024 * 1024


class Section(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Limits(Section):
    request_bytes: Positive = 64 * MIB
    json_depth: Annotated[int, Meta(ge=16, le=500)] = 200
    json_values: Positive = 2_000_000
    tools: Positive = 10_000
    search_results: Positive = 5
    model_turns: Positive = 32
    program_cpu_seconds: Seconds = 3
    program_memory_bytes: Annotated[int, Meta(ge=4 * MIB, le=2048 * MIB)] = 128 * MIB
    program_results_bytes: Positive = 256 * MIB
    program_calls: Positive = 5_000
    program_output_bytes: Positive = 64 * 1024
    program_sleep_seconds: Seconds = 30
    paused_programs_bytes: Positive = 256 * MIB
    waiting_programs: Positive = 1024
    stalled_client_seconds: Annotated[float, Meta(gt=0, le=86400)] = 120


class McpServerConfig(Struct, kw_only=True):
    """An entry of `mcpServers`. Other programs read the same file, so unknown keys are theirs."""

    command: str | None = None
    args: list[str] = field(default_factory=list)
    env: dict[str, str | int | float | bool | None] = field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    disabled: bool = False

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("An MCP server needs either a `command` or a `url`")


class McpServerSection(McpServerConfig, forbid_unknown_fields=True):
    """The same in our own file, where an unknown key is a mistake."""


class McpRule(Section):
    """`server` is a configured name or a host name. It and `tools` may hold `*`."""

    action: Literal["forbid", "require_approval"]
    server: str = "*"
    tools: Annotated[list[str], Meta(min_length=1)] = field(default_factory=lambda: ["*"])


class McpConfig(Section):
    servers_file: str | None = None
    servers: dict[str, McpServerSection] = field(default_factory=dict)
    rules: list[McpRule] = field(default_factory=list)
    timeout_seconds: Seconds = 60
    progress_seconds: Seconds = 600
    concurrent_calls: Positive = 8
    result_bytes: Positive = 16 * MIB


class AuditConfig(Section):
    file: str | None = None
    content: bool = False


class OidcConfig(Section):
    issuer: str
    audience: Annotated[str, Meta(min_length=1)] | Annotated[list[str], Meta(min_length=1)]
    tenant_claim: str = "sub"
    tenant_prefix: Annotated[str, Meta(pattern=r"^[\w.-]{1,64}\Z")] | None = None
    scopes: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)
    roles_claim: str = "roles"
    allow_unscoped: bool = False
    jwks_url: str | None = None
    rights: Rights = Rights()

    def __post_init__(self) -> None:
        require_private_channel(self.jwks_url or self.issuer)
        if self.allow_unscoped and (self.scopes or self.roles):
            raise ValueError("Set either `allow_unscoped`, or `scopes` and `roles`")


class UpstreamConfig(Section):
    """Without a `url`, this is the embedded model."""

    url: str | None = None
    model: str | None = None
    api_key_env: str = "CALLWRIGHT_UPSTREAM_API_KEY"
    timeout_seconds: Seconds = 600
    concurrent_requests: Positive | None = None
    waiting_requests: Annotated[int, Meta(ge=0)] = 64
    programs: ProgramsMode | None = None
    profile: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.url is not None:
            _check_url(self.url, self.api_key_env)
        if self.profile is not None and self.profile not in PROFILES:
            raise ValueError(f"The profile must be one of {', '.join(PROFILES)}")
        try:
            msgspec.convert(self.overrides, Profile)
        except msgspec.ValidationError as fault:
            raise ValueError(f"In `overrides`: {fault}") from None

    @property
    def api_key(self) -> str | None:
        return os.environ.get(self.api_key_env, "").strip() or None


class NamedUpstreamConfig(UpstreamConfig):
    api_key_env: str = ""  # So that one vendor's key never goes to another by default.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.url is None and self.model is None:
            raise ValueError("An upstream needs a `url`, or a `model` for Callwright to run itself")


class ModelConfig(Section):
    """What a name in a request stands for. `fallbacks` are other such names."""

    upstream: str | None = None
    model: str | None = None
    programs: ProgramsMode | None = None
    fallbacks: list[str] = field(default_factory=list)


class Config(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8484
    store: str = field(
        default_factory=lambda: str(platformdirs.user_data_path("callwright") / "store.db")
    )
    workers: Annotated[int, Meta(ge=1, le=256)] = 1
    keep_alive_seconds: Seconds = 10
    drain_seconds: Seconds = 25
    retention_days: Seconds | None = None
    record_all: bool = False
    log_level: Literal["info", "warning", "error"] = "warning"
    otlp_endpoint: str | None = None
    allow_mcp: list[str] = field(default_factory=list)
    upstream: UpstreamConfig = field(default_factory=UpstreamConfig)
    upstreams: dict[str, NamedUpstreamConfig] = field(default_factory=dict)
    models: dict[str, ModelConfig] = field(default_factory=dict)
    oidc: OidcConfig | list[OidcConfig] = field(default_factory=list)
    limits: Limits = field(default_factory=Limits)
    mcp: McpConfig = field(default_factory=McpConfig)
    audit: AuditConfig = field(default_factory=AuditConfig)

    def __post_init__(self) -> None:
        issuers = self.issuers
        if len({one.issuer for one in issuers}) < len(issuers):
            raise ValueError("Two tables of `oidc` have the same `issuer`")
        if len(issuers) > 1 and not all(one.tenant_prefix for one in issuers):
            raise ValueError(
                "Two issuers may give different users one name, so each table of `oidc` needs a "
                '`tenant_prefix`. The tenants of a single issuer have "oidc"'
            )

    @property
    def issuers(self) -> list[OidcConfig]:
        return self.oidc if isinstance(self.oidc, list) else [self.oidc]

    @property
    def longest_stop_seconds(self) -> float:
        return self.drain_seconds + 1  # For the responses that are cut off to say so.


def _check_url(url: str, key_variable: str) -> None:
    if not is_web_url(url):
        raise ValueError("The upstream must be a URL such as http://localhost:8000/v1")
    parts = urlsplit(url)
    if parts.username or parts.password:
        raise ValueError(
            f"Put the upstream's key in {key_variable or 'a variable'}, not in its URL"
        )
