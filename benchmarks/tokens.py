"""Counts tokens with a real tokenizer: SmolLM2's."""

import json
from functools import cache

from huggingface_hub import hf_hub_download
from tokenizers import CompiledTokenizer, Tokenizer

from benchmarks.harness import SMOLLM2
from callwright.testing import ModelRequest


@cache
def _tokenizer() -> CompiledTokenizer:
    return Tokenizer.from_file(hf_hub_download(SMOLLM2, "tokenizer.json")).compile()


def count_tokens(text: str) -> int:
    return len(_tokenizer().encode(text).ids)


def prompt_tokens(asked: ModelRequest) -> int:
    """The tools as JSON, and each message's text and calls. A chat template adds a few more."""
    parts = [json.dumps(asked.body.get("tools", []))]
    for message in asked.messages:
        parts += [message["role"], message.get("content") or ""]
        for call in message.get("tool_calls", ()):
            parts += call["function"].values()
    return count_tokens("\n".join(parts))
