"""Tells that a result is one page of several, and how to ask for the next, by the usual names."""

import re

import msgspec

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.encoding import encode
from callwright.protocol.tools import JsonSchema

_NEXT_PAGE = re.compile(
    r'"(next(?:_?(?:cursor|page|token|offset|url|link))*|has_?(?:more|next\w*))"'
    r'\s*:\s*(?:true|[1-9]|"[^"])',
    re.IGNORECASE,
)
_PAGE = re.compile(r'"(?:current_?)?page(?:_?number)?"\s*:\s*(\d{1,9})', re.IGNORECASE)
_PAGES = re.compile(
    r'"((?:total_?|num_?)?pages|page_?count|last_?page)"\s*:\s*(\d{1,9})', re.IGNORECASE
)
# A parameter, and the field of a result that has its next value. The surest come first.
_FOLLOWING = {
    re.compile(parameter, re.IGNORECASE): re.compile(field, re.IGNORECASE)
    for parameter, field in (
        (r"(?:start_?)?cursor|(?:page|next)_?token", r"next(?:_?(?:cursor|(?:page_?)?token))?"),
        (r"page(?:_?(?:number|no))?", r"next(?:_?page)?"),
        (r"offset|skip|startAt", r"next(?:_?offset)?"),
    )
}
_NAMES_AN_OFFSET = re.compile(r'"(?:offset|skip|startAt)"')
_OFFSETS = ("offset", "skip", "startat")
_TOTALS = ("total", "totalcount", "totalresults", "totalitems")
_LIMITS = re.compile(r"limit|max|size|per_?page|count|top|first", re.IGNORECASE)


def sign_of_more(result: str) -> str | None:
    """The field that shows a further page."""
    if following := _NEXT_PAGE.search(result):
        return following[1]
    page, pages = _PAGE.search(result), _PAGES.search(result)
    if page and pages:
        return pages[1] if int(page[1]) < int(pages[2]) else None
    return "total" if _next_offset(result) else None


def paging_parameter(parameters: JsonSchema) -> str:
    """The one by which a tool is asked for a later page, if it has one."""
    names = parameters.get("properties", ())
    return next((name for kind in _FOLLOWING for name in names if kind.fullmatch(name)), "")


def asks_for_all(argument: str, parameter: str) -> bool:
    """Whether a call starts at the first page, and sets no limit."""
    given = msgspec.json.decode(argument)
    is_first = not (start := given.get(parameter)) or (start == 1 and "page" in parameter.lower())
    return is_first and not any(map(_LIMITS.search, given))


def next_argument(argument: str, parameter: str, result: str) -> str | None:
    """What asks for the page after `result`, if that has one list of rows and says so plainly."""
    if not (sign_of_more(result) and (page := _page_in(result))):
        return None
    field = next(field for kind, field in _FOLLOWING.items() if kind.fullmatch(parameter))
    following = next((value for key, value in page[0].items() if field.fullmatch(key)), None)
    if following is None and field.fullmatch("next_page") and (number := _PAGE.search(result)):
        following = int(number[1]) + 1
    if following is None and field.fullmatch("next_offset"):
        following = _next_offset(result)
    given = msgspec.json.decode(argument)
    is_new = type(following) in (str, int) and following != given.get(parameter)
    is_link = isinstance(following, str) and "://" in following
    return encode(given | {parameter: following}) if is_new and not is_link else None


def _next_offset(result: str) -> int | None:
    """For a page that says only where it begins, and how many rows there are in all."""
    if not _NAMES_AN_OFFSET.search(result) or not (page := _page_in(result)):
        return None
    fields, rows = page
    counts = {key.lower().replace("_", ""): one for key, one in fields.items()}
    offset = next((counts[key] for key in _OFFSETS if key in counts), None)
    total = next((counts[key] for key in _TOTALS if key in counts), None)
    if type(offset) is not int or type(total) is not int or counts.get("hasmore") is False:
        return None
    return offset + rows if offset + rows < total else None


def _page_in(result: str) -> tuple[dict[str, object], int] | None:
    """Its fields, with those of its `meta` or the like, and the length of its one list of rows."""
    try:
        page = msgspec.json.decode(result, type=dict[str, object])
    except DECODE_FAULTS:
        return None
    nested = {k: v for one in page.values() if isinstance(one, dict) for k, v in one.items()}
    own, deeper = (
        [one for one in part.values() if isinstance(one, list) and one] for part in (page, nested)
    )
    return (nested | page, len(own[0])) if len(own) == 1 and not deeper else None
