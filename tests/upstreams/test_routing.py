"""Several upstreams: names, aliases, fallbacks and queues."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from support.chunks import delta, finish
from support.processes import eventually, serve

from callwright.testing import Chunks, HttpError

DOWN = HttpError(503, {"error": {"message": "down"}}, {"Retry-After": "0"})


@pytest.fixture(params=[False, True], ids=["json", "sse"])
def routed(request, start, upstream, monkeypatch):
    """The default upstream's model, a named upstream's, and a client."""
    monkeypatch.setenv("CALLWRIGHT_UPSTREAM_API_KEY", "sk-default")
    cloud, url = upstream
    models = {
        "fast": {"model": "llama", "fallbacks": ["smart"]},
        "smart": {"upstream": "cloud", "model": "large"},
    }
    local, client = start(upstreams={"cloud": {"url": url}}, models=models, stream=request.param)
    return local, cloud, client


def test_each_name_reaches_its_upstream(routed):
    local, cloud, client = routed
    local.always("local")
    cloud.always("cloud")

    answers = [client.ask(model=name) for name in ("fast", "smart", "other")]

    assert [(one.text, one.model) for one in answers] == [
        ("local", "llama"),
        ("cloud", "large"),
        ("local", "other"),
    ]
    assert "Authorization" not in cloud.requests[0].headers
    assert [one.id for one in client.sdk.models.list()] == ["fast", "smart", "scripted"]
    assert client.sdk.models.retrieve("smart").id == "smart"


def test_a_fallback_answers_and_the_failed_upstream_gets_a_rest(routed):
    local, cloud, client = routed
    local.always(DOWN)
    cloud.always("cloud")

    first = client.ask(model="fast")
    tries = len(local.requests)
    client.ask(model="fast")

    assert (first.text, first.model) == ("cloud", "large")
    assert len(local.requests) == tries


def test_no_fallback_for_the_clients_own_fault(routed):
    local, cloud, client = routed
    local.always(HttpError(400, {"error": {"message": "The prompt is too long."}}))

    with pytest.raises(openai.BadRequestError):
        client.ask(model="fast")
    assert not cloud.requests


def test_no_fallback_once_the_model_has_spoken(routed):
    local, cloud, client = routed
    local.always(Chunks(delta(content="The lamp"), 0.05))

    assert client.ask(model="fast").status == "failed"
    assert not cloud.requests


def test_when_all_are_down(routed):
    local, cloud, client = routed
    local.always(DOWN)
    cloud.always(DOWN)

    with pytest.raises(openai.InternalServerError):
        client.ask(model="fast")


def test_without_a_default_upstream_other_names_are_unknown(upstream, tmp_path):
    model, url = upstream
    model.always("Hi")
    config = tmp_path / "config.toml"
    config.write_text(f'[upstreams.a]\nurl = "{url}"\n[models."gpt-4.1"]\nupstream = "a"\n')

    with serve("--config", config, "--store", tmp_path / "store.db") as served:
        assert served.client.ask(model="gpt-4.1").model == "gpt-4.1"
        with pytest.raises(openai.NotFoundError) as refused:
            served.client.ask(model="other")

    assert refused.value.code == "model_not_found"


def test_a_full_queue_refuses_at_once(start):
    model, client = start(upstream={"concurrent_requests": 1, "waiting_requests": 1})
    model.replies(Chunks(delta(content="Hi"), 60, finish()), "Next")
    first = client.sdk.responses.create(model="m", input="Hi", stream=True)

    with ThreadPoolExecutor() as pool:
        others = [pool.submit(client.ask) for _ in range(2)]
        [refused] = eventually(lambda: [one for one in others if one.done()])
        first.close()

    assert refused.exception().code == "server_is_overloaded"
    assert refused.exception().response.headers["Retry-After"] == "1"
    assert [one.result().text for one in others if one is not refused] == ["Next"]
