"""Bearer tokens of OpenID Connect issuers, checked against the keys that each publishes."""

import logging
from typing import Any

import aiohttp
import jwt
from yarl import URL

from callwright.auth.snapshot import Snapshot
from callwright.config.proxies import proxy_for
from callwright.config.rights import Grant
from callwright.config.settings import OidcConfig
from callwright.config.urls import require_private_channel
from callwright.errors import ApiError, InvalidRequest, SetupError, Unauthorized, excerpt

log = logging.getLogger(__name__)

SigningKeys = dict[str | None, jwt.PyJWK]

_KEYS_KEPT_SECONDS = 300
_CLOCK_SKEW_SECONDS = 5
_FETCH_TIMEOUT = aiohttp.ClientTimeout(total=5)
_FETCH_FAULTS = (aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError)


class Issuers:
    def __init__(self, configs: list[OidcConfig]) -> None:
        self._by_name = {config.issuer: _Issuer(config) for config in configs}

    async def grant_for(self, token: str) -> Grant:
        try:
            name = str(jwt.decode(token, options={"verify_signature": False}).get("iss"))
            if name not in self._by_name:
                raise jwt.InvalidIssuerError(f"no `oidc.issuer` is {excerpt(name, 200)!a}")
            return await self._by_name[name].grant_for(token)
        except (jwt.PyJWTError, UnicodeError) as fault:
            raise Unauthorized(f"The bearer token is not valid: {fault}.") from None


class _Issuer:
    def __init__(self, config: OidcConfig) -> None:
        self._config = config
        self._keys = Snapshot[SigningKeys]({}, self._load, max_age=_KEYS_KEPT_SECONDS, pause=1)

    async def grant_for(self, token: str) -> Grant:
        config = self._config
        claims = jwt.decode(
            token,
            await self._key(jwt.get_unverified_header(token).get("kid")),  # It sets the algorithm.
            audience=config.audience,
            issuer=config.issuer,
            leeway=_CLOCK_SKEW_SECONDS,
            options={"require": ["exp", config.tenant_claim]},
        )
        name = claims[config.tenant_claim]
        if not (isinstance(name, str) and 0 < len(name) <= 500 and name.isprintable()):
            raise Unauthorized(f"The token's claim '{config.tenant_claim}' is not a name.")
        _require_permission(claims, config)
        tenant = f"{config.tenant_prefix or 'oidc'}:{name}"
        return Grant(tenant, tenant, config.rights)

    async def _key(self, key_id: str | None) -> jwt.PyJWK:
        """An unknown id may mean that the issuer has rotated its keys."""
        key = (await self._keys.recent()).get(key_id) or (await self._keys.current()).get(key_id)
        if key is None:
            raise jwt.InvalidTokenError("its issuer does not publish the key that signed it")
        return key

    async def _load(self, known: SigningKeys) -> SigningKeys:
        try:
            published = jwt.PyJWKSet((await self._fetch())["keys"]).keys
        except (*_FETCH_FAULTS, jwt.PyJWTError, SetupError) as fault:
            log.error("Cannot get the keys of the issuer %s: %s", self._config.issuer, _why(fault))
            if known:
                return known
            raise ApiError("The OIDC issuer's keys cannot be had.", status=503) from None
        # A shared secret that is published proves nothing.
        usable = [key for key in published if key.key_type != "oct" and key.public_key_use != "enc"]
        keys: SigningKeys = {key.key_id: key for key in usable}
        return keys | {None: usable[0]} if len(usable) == 1 else keys

    async def _fetch(self) -> Any:
        config = self._config
        async with aiohttp.ClientSession(timeout=_FETCH_TIMEOUT, middlewares=[_private]) as session:

            async def get(url: str) -> Any:
                proxy = proxy_for(URL(url))
                async with session.get(url, proxy=proxy, raise_for_status=True) as reply:
                    return await reply.json(content_type=None)

            discovery = f"{config.issuer.rstrip('/')}/.well-known/openid-configuration"
            return await get(config.jwks_url or (await get(discovery))["jwks_uri"])


async def _private(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Sees each request, so that no redirect leads to a channel that others can write to."""
    require_private_channel(str(request.url))
    return await send(request)


def _why(fault: Exception) -> str:
    """The `repr` of aiohttp's errors, and the text of some, has the proxy's password."""
    if isinstance(fault, aiohttp.ClientResponseError):
        who = "the proxy" if isinstance(fault, aiohttp.ClientHttpProxyError) else "it"
        return f"{who} answered {fault.status}"
    return f"{type(fault).__name__}: {fault}"


def _require_permission(claims: dict[str, Any], config: OidcConfig) -> None:
    """In Entra ID, any application of the directory can get a token for any audience."""
    scopes = _names(claims, "scp") | _names(claims, "scope")
    roles = _names(claims, config.roles_claim)
    if config.scopes or config.roles:
        if scopes.isdisjoint(config.scopes) and roles.isdisjoint(config.roles):
            wanted = [f"the scope '{one}'" for one in config.scopes]
            wanted += [f"the role '{one}'" for one in config.roles]
            raise _insufficient(f"The token needs {' or '.join(wanted)}.")
    elif not (scopes or roles or config.allow_unscoped):
        raise _insufficient(
            "The token has no scope and no role. Grant its client one, and name it in `scopes` or "
            "`roles` under [oidc]. If the issuer gives this audience only to clients that may use "
            "Callwright, set `allow_unscoped = true` there."
        )


def _names(claims: dict[str, Any], claim: str) -> set[str]:
    """Keycloak nests its roles, and Auth0 names a claim by a URL, which has dots of its own."""
    value: Any = claims
    for step in [claim] if claim in claims else claim.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    listed = value.split() if isinstance(value, str) else value
    return (
        {one for one in listed if one and isinstance(one, str)}
        if isinstance(listed, list)
        else set()
    )


def _insufficient(message: str) -> InvalidRequest:
    return InvalidRequest(message, code="insufficient_scope", status=403)
