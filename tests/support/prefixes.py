"""A server's prompt cache holds for as long as a request begins with the one before it."""

from itertools import pairwise


def assert_each_begins_with_the_last(requests, *, count):
    assert len(requests) == count
    for earlier, later in pairwise(requests):
        assert later.body.get("tools") == earlier.body.get("tools")
        assert later.messages[: len(earlier.messages)] == earlier.messages
