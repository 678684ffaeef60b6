"""A list of tools that is decoded only when it is new: agents send the same with every request."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, get_args

import msgspec
from msgspec import Raw, Struct

from callwright.errors import excerpt, unsupported
from callwright.protocol.decoding import decode
from callwright.protocol.tools import ToolSpec


class WebSearch(Struct, tag="web_search", omit_defaults=True):
    """Callwright has none. Coding agents offer it by default, so it is no reason to refuse them."""

    is_echoed: bool = False  # For a request that will take its tools from this one's response.


class ByReference(Struct):
    """Any of the client's results may load a deferred tool, so the list needs no search."""


Declared = tuple[str, ToolSpec | WebSearch | ByReference]  # With its place in the request.


class _Typed(Struct):
    type: str


_RAW_LIST = msgspec.json.Decoder[list[Raw] | None](list[Raw] | None)
_TYPED = msgspec.json.Decoder(_Typed)
_SPEC = msgspec.json.Decoder[ToolSpec](ToolSpec)
_KNOWN_TYPES = {kind.__struct_config__.tag for kind in get_args(ToolSpec)}


def _decode_specs(source: bytes, at: str) -> Iterator[Declared]:
    listed = decode(_RAW_LIST, source, at)
    for index, raw in enumerate(listed or ()):
        param = f"{at}[{index}]"
        kind = decode(_TYPED, raw, param).type
        if kind.startswith("web_search"):
            yield param, WebSearch()
        elif kind in _KNOWN_TYPES:
            yield param, decode(_SPEC, raw, param)
        else:
            raise unsupported(f"tools of type '{excerpt(kind, 100)}'", f"{param}.type")


class ToolList(NamedTuple):
    """The key under which compiled tools are cached. By default, `source` is as items have it."""

    source: bytes
    at: str = "tools"
    decoder: Callable[[bytes, str], Iterable[Declared]] = _decode_specs

    def decoded(self) -> Iterable[Declared]:
        return self.decoder(self.source, self.at)
