"""What a thread works out for one request is nothing that another waits for."""

import threading
from concurrent.futures import ThreadPoolExecutor

from callwright.protocol.items import Message
from callwright.protocol.model import Call, Turn
from callwright.upstreams.recovery import planted
from callwright.upstreams.recovery.known import Written


def test_a_long_search_of_one_prompt_does_not_hold_up_that_of_another(monkeypatch):
    has_begun, may_end = threading.Event(), threading.Event()

    def calls_within(texts):
        if texts == ["long"]:
            has_begun.set()
            assert may_end.wait(3)
        return []

    def search(text):
        prompt = planted.Prompt(Turn(model="m", history=[Message("user", text)]))
        return prompt.has_call(Written([Call("f", "{}")], "f()"))

    monkeypatch.setattr(planted, "_calls_within", calls_within)
    with ThreadPoolExecutor() as threads:
        long = threads.submit(search, "long")
        assert has_begun.wait(3)
        assert not search("short")
        may_end.set()
        assert not long.result()
