"""Tells text that only shows something, in code or in a quotation, from text that means it."""

import re

_MARK = re.compile(r"`+|^ {0,3}~{3,}|\n[ \t]*\n|</?(?:code|pre)\b", re.MULTILINE)
_OPENING_QUOTE = re.compile("""(?:(?<![^\\s(:])["']|[\u201c\u2018\u00ab]|\n\n {4})\\Z""")


def follows_a_quote(text: str, position: int) -> bool:
    """Or the indent of a block of code."""
    return bool(_OPENING_QUOTE.search(text, max(0, position - 6), position))


class Quoting:
    """Follows the text, to say whether its end lies in code or in a block quote."""

    def __init__(self) -> None:
        self.unread: list[str] = []
        self.fence = ""
        self._line_start = ""

    def is_in_code(self) -> bool:
        text = "".join(self.unread)
        self.unread.clear()
        for mark in _MARK.findall(text):
            self.fence = self._after(mark.strip())
        _, newline, line = text.rpartition("\n")
        self._line_start = (line if newline else self._line_start + line).lstrip()[:1]
        return bool(self.fence) or self._line_start == ">"

    def _after(self, mark: str) -> str:
        if _is_block(self.fence):
            return "" if mark.startswith(self.fence) else self.fence
        if not mark or mark.replace("/", "") == self.fence:  # It also ends with its paragraph.
            return ""
        return mark if _is_block(mark) else self.fence or ("" if "/" in mark else mark)


def _is_block(fence: str) -> bool:
    return fence.startswith(("```", "~~~"))
