"""Lark and regex grammars, on llguidance, which is imported only when a request needs it."""

from functools import cache
from typing import TYPE_CHECKING

import msgspec

from callwright.errors import InvalidRequest, excerpt
from callwright.protocol.tools import Grammar, JsonSchema
from callwright.schema.validate import Invalid

if TYPE_CHECKING:
    from llguidance import LLTokenizer


class CompiledGrammar:
    def __init__(self, grammar: Grammar, owner: str, param: str) -> None:
        from llguidance import LLMatcher

        if grammar.syntax == "lark":
            source = LLMatcher.grammar_from_lark(grammar.definition)
        else:
            source = LLMatcher.grammar_from_regex(grammar.definition)
        self._start = LLMatcher(_byte_tokenizer(), source, log_level=0)
        if self._start.is_error():
            problem = excerpt(self._start.get_error())
            raise InvalidRequest(f"Invalid grammar for {owner}: {problem}", param=param)

    def check(self, text: str) -> None:
        data = text.encode()
        matcher = self._start.deep_copy()
        accepted = matcher.try_consume_tokens(list(data))
        if accepted < len(data):
            rest = data[accepted : accepted + 60].decode(errors="ignore")
            raise Invalid(f"the input leaves the tool's grammar at byte {accepted}: {rest!r}")
        if not matcher.is_accepting():
            raise Invalid("the input ends before the tool's grammar is complete")


def can_constrain(schema: JsonSchema) -> bool:
    """Whether a decoder can be held to the schema. llama.cpp ignores one that it cannot compile."""
    from llguidance import LLMatcher

    grammar = LLMatcher.grammar_from_json_schema(msgspec.json.encode(schema).decode())
    return not LLMatcher.validate_grammar(grammar)


@cache
def _byte_tokenizer() -> "LLTokenizer":
    from llguidance import LLTokenizer

    return LLTokenizer("byte")
