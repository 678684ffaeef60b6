"""Lark and regex grammars, on llguidance, which is imported only where it is needed.

A short grammar can take any time to compile or to match, so all of this is isolated.
"""

from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from callwright.concurrency.offload import UNKNOWN, expect, isolated
from callwright.errors import InvalidRequest, TooCostly, costly, excerpt
from callwright.protocol.tools import Grammar, JsonSchema
from callwright.schema.validate import Invalid

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer


def require_valid(grammar: Grammar, owner: str, param: str) -> None:
    with costly(f"compile the grammar of {owner}", "Make it simpler.", param):
        problem = isolated(_problem_in, grammar)
    if problem:
        raise InvalidRequest(f"Invalid grammar for {owner}: {excerpt(problem)}", param=param)


def check(grammar: Grammar, text: str) -> None:
    isolated(_check, grammar, text)


def can_constrain(schema: JsonSchema) -> bool:
    """Whether a decoder can be held to the schema. llama.cpp ignores one that it cannot compile."""
    with suppress(TooCostly):
        return isolated(_can_constrain, msgspec.json.encode(schema).decode())
    return False


def _problem_in(grammar: Grammar) -> str:
    matcher = _matcher(grammar)
    return matcher.get_error() if matcher.is_error() else ""


def _check(grammar: Grammar, text: str) -> None:
    matcher, data = _matcher(grammar), text.encode()
    accepted = matcher.validate_tokens([*data, _byte_tokenizer().eos_token])
    if matcher.is_error():
        raise TooCostly("it is past the limits of the grammar's parser")
    if accepted < len(data):
        rest = data[accepted : accepted + 60].decode(errors="ignore")
        raise Invalid(f"the input leaves the tool's grammar at byte {accepted}: {rest!r}")
    if accepted == len(data):
        raise Invalid("the input ends before the tool's grammar is complete")


def _can_constrain(schema: str) -> bool:
    expect(UNKNOWN)
    from llguidance import LLMatcher

    return not LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(schema))


def _matcher(grammar: Grammar) -> "LLMatcher":
    expect(UNKNOWN)
    from llguidance import LLMatcher

    if grammar.syntax == "lark":
        source = LLMatcher.grammar_from_lark(grammar.definition)
    else:
        source = LLMatcher.grammar_from_regex(grammar.definition)
    return LLMatcher(_byte_tokenizer(), source, log_level=0)


@cache
def _byte_tokenizer() -> "LLTokenizer":
    from llguidance import LLTokenizer

    return LLTokenizer("byte")
