"""Tells from a result that it is one page of several. A small model takes it for the whole."""

import re

_NEXT_PAGE = re.compile(
    r'"(next(?:_?(?:cursor|page|token|offset|url|link))*|has_?(?:more|next\w*))"'
    r'\s*:\s*(?:true|[1-9]|"[^"])',
    re.IGNORECASE,
)
_PAGE = re.compile(r'"(?:current_?)?page(?:_?number)?"\s*:\s*(\d{1,9})', re.IGNORECASE)
_PAGES = re.compile(
    r'"((?:total_?|num_?)?pages|page_?count|last_?page)"\s*:\s*(\d{1,9})', re.IGNORECASE
)


def sign_of_more(result: str) -> str | None:
    """The field that shows a further page."""
    if following := _NEXT_PAGE.search(result):
        return following[1]
    page, pages = _PAGE.search(result), _PAGES.search(result)
    return pages[1] if page and pages and int(page[1]) < int(pages[2]) else None
