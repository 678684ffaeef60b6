"""The `${…}` in a configured server's entry. All but the tenant are known at the start."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from callwright.config.settings import McpServerConfig
from callwright.config.urls import is_web_url
from callwright.errors import SetupError

TENANT = "${tenant}"

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+|input:[^}]+)(?::-([^}]*))?\}")
_PLAIN_TENANT = re.compile(r"(?!.*--)[a-z0-9][a-z0-9_-]{0,63}")


def of_editors(file: Path) -> dict[str, str]:
    """What VS Code and Cursor define for a file in a project's `.vscode` or `.cursor`."""
    folder = file.absolute().parent
    project = folder.parent if folder.name in (".vscode", ".cursor") else folder
    return {
        "workspaceFolder": str(project),
        "workspaceFolderBasename": project.name,
        "userHome": os.path.expanduser("~"),  # noqa: PTH111
        "pathSeparator": os.sep,
    }


def expanded(name: str, server: McpServerConfig, known: Mapping[str, str]) -> McpServerConfig:
    def lookup(found: re.Match[str]) -> str:
        if found[0] == TENANT:
            return TENANT
        if found[1].startswith("input:"):
            raise SetupError(
                f"The MCP server '{name}' has {found[0]}, which only an editor can ask for. "
                "Write ${env:NAME} there, and set that variable."
            )
        value = known.get(found[1], os.environ.get(found[1], found[2]))
        if value is None:
            raise SetupError(f"The MCP server '{name}' needs the variable {found[1]}. Set it.")
        return value

    def expand(value: object) -> str:
        return _VARIABLE.sub(lookup, str(value).lower() if isinstance(value, bool) else str(value))

    if any(TENANT in (one or "") for one in (server.command, server.url, *server.headers.values())):
        raise SetupError(f"The MCP server '{name}' may have {TENANT} only in args, env and cwd.")
    command, url = expand(server.command or "").strip(), expand(server.url or "").strip()
    if not (command or is_web_url(url)):
        raise SetupError(f"The MCP server '{name}' needs a `command`, or an http or https `url`.")
    return replace(
        server,
        command=command or None,
        url=url or None,
        cwd=expand(server.cwd or "") or None,
        args=[expand(argument) for argument in server.args],
        env={key: expand(value) for key, value in server.env.items() if value is not None},
        headers={key: expand(value) for key, value in server.headers.items()},
    )


def with_tenant(text: str, tenant: str) -> str:
    """An issuer's user may choose the name, so it must not read as a path, an option or code.

    No two tenants get the same word, even on a file system that ignores case.
    """
    if not _PLAIN_TENANT.fullmatch(tenant):
        readable = "-".join(re.findall("[a-z0-9]+", tenant.lower()))[:30] or "tenant"
        tenant = f"{readable}--{hashlib.sha256(tenant.encode()).hexdigest()[:32]}"
    return text.replace(TENANT, tenant)
