"""Finds the token limit that a server would take, from its refusal of a higher one."""

import re

from callwright.upstreams.chat.faults import ServerFault
from callwright.upstreams.retrying import Lesson

TOO_LARGE = re.compile(
    r"max_(completion_|new_|output_)?tokens.{0,40}(too large|not be greater|less than or equal"
    r"|exceed|valid range|> \d|be <= ?\d)",
    re.I,
)
_TOTAL = re.compile(r"(?:total of|requested)(?: about| at least)? (\d+) tokens")
_PROMPT = re.compile(r"\b(\d+) (?:`?inputs?`? tokens|\+ \d+ >)")
_ONLY_A_BOUND = re.compile(r"at least \d|upper bound")
_ABOUT_THE_PROMPT = re.compile("input|prompt|messages|context", re.I)
_FEWEST_TOKENS_OF_AN_ANSWER = 64
_MOST_KEPT_FOR_REASKS = 1024


def blames_the_limit(fault: ServerFault, limit: int) -> bool:
    if TOO_LARGE.search(fault.gist):
        return True
    counts_it_in = limit in fault.figures and re.search("completion|output", fault.gist)
    return fault.is_overflow and bool(counts_it_in)


def hides_the_prompts_length(fault: ServerFault) -> bool:
    """vLLM stops counting at the first token too many."""
    return fault.is_overflow and bool(_ONLY_A_BOUND.search(fault.gist))


def lower_limit(fault: ServerFault, limit: int, counted: int | None) -> Lesson | None:
    """None if the prompt leaves no room for an answer. `counted` is its length, if known."""
    room = _room(fault, limit, counted)
    if room is not None and room < _FEWEST_TOKENS_OF_AN_ANSWER:
        return None
    if room is not None and room < limit and (counted or not hides_the_prompts_length(fault)):
        kept = min(room // 8, _MOST_KEPT_FOR_REASKS)
        return Lesson({"most_tokens": room - kept}, lasting=False)
    if fault.is_overflow:  # The room is unknown but less than the limit, so the context ends it.
        return Lesson({"refused_limit": limit}, lasting=False)
    named = (one for one in fault.figures if _FEWEST_TOKENS_OF_AN_ANSWER <= one < limit)
    most = max(set(named) - {fault.status}, default=limit // 2)
    lasting = not _ABOUT_THE_PROMPT.search(fault.gist)
    return Lesson({"most_tokens": most}, lasting) if most else None


def _room(fault: ServerFault, limit: int, prompt: int | None) -> int | None:
    if not prompt and (total := _TOTAL.search(fault.words)):
        prompt = int(total[1]) - limit
    elif not prompt and (named := _PROMPT.search(fault.words)):
        prompt = int(named[1])
    return fault.window - prompt if fault.window and prompt else None
