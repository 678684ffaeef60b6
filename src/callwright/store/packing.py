"""Cuts a JSON list into parts that other lists can share. It does no I/O.

A packed list holds objects as they are, and strings. A string is the digest of a part: another
packed list, which stands in its place. A large object is a part by itself, and neighbours are
gathered into parts, level by level. Their content says where such a group ends. So a history that
has grown, lost its start or changed in the middle brings only a few new parts on each level.
"""

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from hashlib import sha256
from typing import TypeVar
from zlib import crc32

from msgspec.json import Decoder

T = TypeVar("T")

WORTH_SHARING = 1024  # In bytes. Less stays in its row, and costs no further statement.

_LARGE_OBJECT = 256
_LARGEST_GROUP = 16
_MOST_ENTRIES = 4096
_DIGEST_BYTES = 15  # A hold stores four of them, with its index.


class Packer:
    """For one row. Its digests are the tenant's own, so no two tenants ever share a part."""

    def __init__(self, tenant: str) -> None:
        self._tenant = tenant
        self.parts: dict[bytes, list[bytes]] = {}  # The entries of each, by its digest.
        self.top: list[bytes] = []  # The entries that stay in the row.

    def pack(self, objects: list[bytes]) -> bytes:
        """Takes the JSON of each object, and returns that of the packed list."""
        if len(objects) > _MOST_ENTRIES:  # Then runs count as one, which bounds the work.
            run = 1 << (len(objects) // _MOST_ENTRIES).bit_length()
            objects = [b",".join(objects[at : at + run]) for at in range(0, len(objects), run)]
        entries = [one if len(one) < _LARGE_OBJECT else self._part([one]) for one in objects]
        rest: list[bytes] = []
        while entries:
            groups, group = [], []
            for entry in entries:
                group.append(entry)
                if len(group) > 1 and (crc32(entry) & 1 or len(group) == _LARGEST_GROUP):
                    groups.append(self._part(group))
                    group = []
            entries, rest = groups, group + rest
        self.top += rest
        return as_list(rest)

    def _part(self, entries: list[bytes]) -> bytes:
        digest = digest_of(self._tenant, as_list(entries))
        self.parts[digest] = entries
        return b'"%b"' % b2a_base64(digest, newline=False)


def digest_of(tenant: str, content: bytes) -> bytes:
    hashed = sha256(tenant.encode() + b"\0")
    hashed.update(content)
    return hashed.digest()[:_DIGEST_BYTES]


def as_list(entries: list[bytes]) -> bytes:
    return b"[%b]" % b",".join(entries)


def digests_in(entries: list[bytes]) -> set[bytes]:
    return {a2b_base64(entry[1:-1]) for entry in entries if entry.startswith(b'"')}


def unpacked(
    entries: list[T | bytes], contents: Mapping[bytes, bytes], decoder: Decoder[list[T | bytes]]
) -> list[T]:
    """A part that stands twice is decoded twice, since callers change what they get."""
    objects: list[T] = []
    for entry in entries:
        if isinstance(entry, bytes):
            objects += unpacked(decoder.decode(contents[entry]), contents, decoder)
        else:
            objects.append(entry)
    return objects
