"""Whether a tool reads or changes something, by its words. Few tools say it outright."""

import re

from callwright.protocol.words import CHANGES, ONLY_VERBS, READS, words_of
from callwright.tools.tool import Tool

_OPENS_AN_ORDER = re.compile(r"\s*([A-Za-z]+?)s? (?:an?|the|one)\b")
_DESCRIBES_A_VALUE = re.compile(
    rf"\s*(?:(?:{'|'.join(sorted(READS))})(?:e?s)?|whether|how|current|latest"
    r"|(?:the|all)(?![^.]* (?:is|are|gets?|will) ))\b",
    re.IGNORECASE,
)
_RUNS = {"run", "execute"}
_SETS = ("set", "change", "put", "toggle", "switch", "adjust")
_VALUES = {"status", "state", "states", "level", "levels", "details", "info"}
_NEXT_CLAUSE = re.compile(r" (?:and|or|then) ")
_AFTER_THE_OBJECT = re.compile(r" (?:as|to|from|in|into|on) .*")


def only_reads(tool: Tool) -> bool:
    """By its verb: `get_order`, or `orders_list`."""
    first, *rest = words_of(tool.own_name) or [""]
    has_verb = first in READS or (first not in CHANGES | _RUNS and not READS.isdisjoint(rest))
    return tool.is_read_only or (has_verb and not changes_something(tool))


def seems_to_read(tool: Tool) -> bool:
    """Also if it is named or described as a value: `queue_status`, or "The open cases."."""
    words, about = words_of(tool.own_name), tool.function.description
    says_its_verb = bool(words) and about.lower().startswith(words[0])
    names_a_value = len(words) == 2 and words[1] in _VALUES and not _OPENS_AN_ORDER.match(about)
    is_a_value = (names_a_value and not says_its_verb) or _DESCRIBES_A_VALUE.match(about)
    return only_reads(tool) or (bool(is_a_value) and not changes_something(tool))


def changes_something(tool: Tool) -> bool:
    """By its verb: `cancel_order`, `orders_refund`, `find_and_delete`, or "Starts a backup."."""
    described = _OPENS_AN_ORDER.match(tool.function.description)
    is_described_so = bool(described and described[1].lower() in CHANGES)
    clauses = _NEXT_CLAUSE.split(" ".join(words_of(tool.own_name)))
    return not tool.is_read_only and any(_is_a_change(one, is_described_so) for one in clauses)


def _is_a_change(clause: str, is_described_so: bool) -> bool:
    words = _AFTER_THE_OBJECT.sub("", clause).split(" ")
    first, last = words[0], words[-1]
    if first in ONLY_VERBS or first in _SETS or (is_described_so and first in CHANGES):
        return True
    if first in READS or last in READS | _VALUES:
        return False
    has_verb = (last if first.endswith("s") else first) in CHANGES or last in ("start", "stop")
    return is_described_so or has_verb or not ONLY_VERBS.isdisjoint(words)
