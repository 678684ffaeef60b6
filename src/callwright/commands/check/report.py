"""What a check found, for programs and for people."""

import textwrap
from typing import Any, Literal

import msgspec
from msgspec import Struct
from tabulate import tabulate

from callwright.config.profiles import Profile

Verdict = Literal["yes", "no", "unknown"]


class Finding(Struct):
    feature: str
    supported: Verdict
    observed: str
    handling: str  # What Callwright will do about it.
    overrides: dict[str, Any] = {}  # What the profile should say instead, if it is wrong.


class McpFinding(Struct):
    server: str
    tools: list[str] = []
    forbidden: list[str] = []
    idle_patterns: list[str] = []  # In a rule for this server, but they match none of its tools.
    error: str | None = None

    def as_text(self) -> str:
        count = f"{len(self.tools)} {'tool' if len(self.tools) == 1 else 'tools'}"
        lists = {
            "": self.tools,
            "Forbidden by a rule: ": self.forbidden,
            "A rule names what matches no tool: ": self.idle_patterns,
        }
        verdict = f"does not work: {self.error}." if self.error else f"has {count}."
        lines = [
            textwrap.fill(title + ", ".join(names), 98, break_on_hyphens=False)
            for title, names in lists.items()
            if names
        ]
        details = [textwrap.indent(line, "  ") for line in lines]
        return "\n".join([f"The MCP server '{self.server}' {verdict}", *details])


class Report(Struct):
    upstream: str
    model: str
    profile: Profile
    findings: list[Finding]
    works: bool  # Whether a forced call came through Callwright.

    def as_text(self) -> str:
        rows = [(one.feature, one.supported, one.observed, one.handling) for one in self.findings]
        headings = ("Feature", "Works", "Seen", "What Callwright does")
        lines = [
            f"{self.model} at {self.upstream}, with the profile '{self.profile.name}'",
            "",
            tabulate(rows, headings, maxcolwidths=[20, 7, 32, 34]),
        ]
        if overrides := {
            key: value for one in self.findings for key, value in one.overrides.items()
        }:
            lines += ["", "This server does better with these lines in the config file:", ""]
            lines.append("[upstream.overrides]")
            lines += [
                f"{key} = {msgspec.json.encode(overrides[key]).decode()}" for key in overrides
            ]
        return "\n".join(lines)
