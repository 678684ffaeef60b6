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
_NEXT_KEY = re.compile(r"next(?:_?(?:cursor|page|token|offset))*|end_?cursor", re.IGNORECASE)
_COUNTS_PAGES = re.compile(r"page(?:_?(?:number|no))?", re.IGNORECASE)
_ASKS_FOR_A_PAGE = re.compile(
    rf"{_COUNTS_PAGES.pattern}|(?:start_?)?cursor|(?:page|next|continuation)_?token|offset|after",
    re.IGNORECASE,
)
_LIMITS = re.compile(r"limit|max|size|per_?page|count|top|first", re.IGNORECASE)


def sign_of_more(result: str) -> str | None:
    """The field that shows a further page."""
    if following := _NEXT_PAGE.search(result):
        return following[1]
    page, pages = _PAGE.search(result), _PAGES.search(result)
    return pages[1] if page and pages and int(page[1]) < int(pages[2]) else None


def paging_parameter(parameters: JsonSchema) -> str:
    """The one by which a tool is asked for a later page, if it has one."""
    return next(filter(_ASKS_FOR_A_PAGE.fullmatch, parameters.get("properties", ())), "")


def asks_for_all(argument: str, parameter: str) -> bool:
    """Whether a call starts at the first page, and sets no limit."""
    given = msgspec.json.decode(argument)
    return given.get(parameter) in (None, "", 1) and not any(map(_LIMITS.search, given))


def next_argument(argument: str, parameter: str, result: str) -> str | None:
    """What asks for the page after `result`, if that is an object which says so plainly."""
    if not sign_of_more(result):
        return None
    try:
        page = msgspec.json.decode(result, type=dict[str, object])
    except DECODE_FAULTS:
        return None
    fields = {
        key: value
        for holder in (page, *(one for one in page.values() if isinstance(one, dict)))
        for key, value in holder.items()
    }
    given = msgspec.json.decode(argument)
    following = next((fields[key] for key in fields if _NEXT_KEY.fullmatch(key)), None)
    if following is None and _COUNTS_PAGES.fullmatch(parameter):
        number = _PAGE.search(result)
        following = int(number[1]) + 1 if number else None
    has_rows = any(isinstance(value, list) for value in page.values())
    is_new = type(following) in (str, int) and following != given.get(parameter)
    return encode(given | {parameter: following}) if has_rows and is_new else None
