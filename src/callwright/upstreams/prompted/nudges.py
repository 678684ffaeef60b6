"""How a reply is begun after a piece of a script, where a small model would give up or ramble.

It follows the start of a statement far better than it follows advice.
"""

import re
from typing import NamedTuple

from callwright.protocol.model import Sketch
from callwright.protocol.scripts import LOOK_UP, comment, variable_for

A_LOOKUP = "const found ="
_MOST_SUGGESTED = 3


class Nudge(NamedTuple):
    remark: str = ""  # Comments.
    lead: str = ""  # The start of the next statement.
    closes: bool = False  # The answer is to follow.


def calling(tool: Sketch, remark: str = "") -> Nudge:
    """It ends before the bracket, which is one token with what follows it."""
    return Nudge(remark, f"const {variable_for(tool.path)} = {tool.path}")


def looking_up(key: str, sources: list[Sketch]) -> Nudge:
    remark = LOOK_UP.format(key)
    if len(sources) == 1 and sources[0].reads:
        return calling(sources[0], comment(remark))
    if 0 < len(sources) <= _MOST_SUGGESTED:
        remark += f" Use {' or '.join(one.path for one in sources)}."
    return Nudge(comment(remark), A_LOOKUP)


def retyping(line: str, wrong: str, right: str) -> Nudge | None:
    """The statement again, as far as a text in it that was wrong."""
    before, found, _ = line.partition(f'"{wrong}"')
    is_plain = re.fullmatch(r"[\w .,:/@&'-]+", right)  # It becomes code.
    return Nudge(lead=f'{before}"{right}') if found and is_plain else None


def with_a_new_name(lead: str, script: str) -> str:
    """Or it would overwrite a variable that the model still counts on."""
    keyword, name, rest = lead.split(" ", 2)
    earlier = len(re.findall(rf"\bconst {name}\d* =", script))
    return f"{keyword} {name}{earlier + 1} {rest}" if earlier else lead
