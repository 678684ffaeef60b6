"""Tells text that only shows something, in code or in a quotation, from text that means it."""

import re

_QUOTING = re.compile(r"`+|^ {0,3}~{3,}|\n[ \t]*\n", re.MULTILINE)
_OPENING_QUOTE = re.compile("""(?:(?<![^\\s(:])["']|[\u201c\u2018\u00ab])\\Z""")


class Quoting:
    """Follows the text, to say whether its end lies in code or in a quotation."""

    def __init__(self) -> None:
        self.unread: list[str] = []
        self._fence = ""
        self._line_start = ""
        self._last = ""

    def is_open(self) -> bool:
        text = "".join(self.unread)
        self.unread.clear()
        for mark in _QUOTING.findall(text):
            self._fence = self._after(mark.strip())
        _, newline, line = text.rpartition("\n")
        self._line_start = (line if newline else self._line_start + line).lstrip()[:1]
        self._last = (self._last + text[-2:])[-2:]
        in_quotes = bool(_OPENING_QUOTE.search(self._last))
        return bool(self._fence) or self._line_start == ">" or in_quotes

    def _after(self, mark: str) -> str:
        if len(self._fence) >= 3:
            return "" if mark.startswith(self._fence) else self._fence
        if not mark or mark == self._fence:  # Inline code also ends with its paragraph.
            return ""
        return mark if len(mark) >= 3 else self._fence or mark
