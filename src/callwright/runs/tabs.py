"""A request's tab: what it uses goes to its key's usage and to the metrics, as it is used."""

from dataclasses import dataclass

from callwright.auth.meter import Meter
from callwright.config.rights import Grant
from callwright.loop.services import Services
from callwright.store.usage import Counts
from callwright.telemetry.metrics import Served
from callwright.upstreams.fallbacks import watched
from callwright.upstreams.interface import Route

_UNNAMED_UPSTREAM = "default"
_UNCONFIGURED_MODEL = "other"  # A client may send any name, and every key can read the metrics.


@dataclass(slots=True)
class Tab:
    services: Services
    meter: Meter
    grant: Grant
    requested: str
    is_counted: bool = False
    _answered_by: str | None = None

    def route(self) -> Route:
        return watched(self.services.router.route(self.requested), self._note_answer)

    def add(self, model: str, input_tokens: int, output_tokens: int) -> None:
        """`model` is the one that answered, as its upstream knows it. The request counts once."""
        served = self.served(model)
        name = served.model if self.requested in self.services.config.models else model
        counts = Counts(int(not self.is_counted), input_tokens, output_tokens)
        self.is_counted = True
        self.meter.count(self.grant, name, counts)
        self.services.observer.metrics.count_tokens(served, input_tokens, output_tokens)

    def served(self, model: str) -> Served:
        """The entry of the config that stands for the model that answered."""
        config, route = self.services.config, self.services.router.route
        if entry := config.models.get(self.requested):
            name = self._answered_by
            if name is None:  # A retry that only repeats a result knows no more than the model.
                names = (self.requested, *entry.fallbacks)
                name = next((one for one in names if route(one).model == model), self.requested)
            return Served(name, config.models[name].upstream or _UNNAMED_UPSTREAM)
        is_configured = config.upstream.model or not config.upstream.url
        return Served(model if is_configured else _UNCONFIGURED_MODEL, _UNNAMED_UPSTREAM)

    def _note_answer(self, route: Route) -> None:
        self._answered_by = route.name
