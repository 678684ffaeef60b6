"""A model behind a Chat Completions server, inside the wrappers that its profile calls for."""

from typing import Any

import msgspec

from callwright.config.profiles import Profile
from callwright.config.settings import UpstreamConfig
from callwright.errors import UpstreamError
from callwright.protocol.model import Turn
from callwright.upstreams.chat.completions import Completions
from callwright.upstreams.chat.detection import DetectedProfiles, listed_models
from callwright.upstreams.chat.endpoint import NETWORK_FAULTS, Endpoint
from callwright.upstreams.chat.faults import fault_in
from callwright.upstreams.chat.many_tools import ManyTools
from callwright.upstreams.chat.pacing import Metronome
from callwright.upstreams.chat.tailoring import Tailored
from callwright.upstreams.forcing import Forcing
from callwright.upstreams.interface import Budget, Deltas, Upstream
from callwright.upstreams.prompted.aims import Aims
from callwright.upstreams.prompted.upstream import Prompted
from callwright.upstreams.recovery.habits import Habits
from callwright.upstreams.recovery.upstream import Recovering
from callwright.upstreams.retrying import Retrying
from callwright.upstreams.stopping import Stopping


class ChatUpstream:
    def __init__(self, config: UpstreamConfig, url: str, key: str | None) -> None:
        self.endpoint = Endpoint(url, key, config.timeout_seconds)
        self.profiles = DetectedProfiles(self.endpoint, config)
        self._metronome = Metronome()
        self._habits = Habits()
        self._aims = Aims()
        self._wrapped = Stopping(Retrying(self.profiles, self._upstream_for))

    def generate(self, turn: Turn, budget: Budget) -> Deltas:
        return self._wrapped.generate(turn, budget)

    async def embed(self, fields: dict[str, Any], cache_salt: str) -> bytes:
        endpoint = self.endpoint
        if (await self.profiles.of(fields["model"])).cache_salt_field:
            fields = fields | {"cache_salt": cache_salt}
        body, url = msgspec.json.encode(fields), endpoint.url("embeddings")
        try:
            async with await endpoint.post_chat(body, url) as answer:
                if answer.status != 200:
                    raise (await fault_in(answer)).for_client(endpoint.key)
                return await answer.read()
        except NETWORK_FAULTS as fault:
            raise endpoint.explain(fault) from None

    async def model_names(self) -> list[str]:
        listing = await self.endpoint.metadata(self.endpoint.url("models"))
        if not listing:
            problem = "cannot be reached" if listing is None else "did not list its models"
            raise UpstreamError(f"The upstream at {self.endpoint.base.origin()} {problem}.")
        return [str(entry["id"]) for entry in listed_models(listing) if "id" in entry]

    async def close(self) -> None:
        await self.endpoint.close()

    def _upstream_for(self, profile: Profile) -> Upstream:
        completions = Completions(self.endpoint, profile, self._metronome, self.profiles.forget)
        native = Recovering(completions, profile, self._habits)
        forcing: Upstream = Forcing(native, profile, completions.count_prompt)
        if profile.most_tools:
            forcing = ManyTools(forcing, profile.most_tools)
        return Tailored(Prompted(forcing, profile, self._aims), profile)
