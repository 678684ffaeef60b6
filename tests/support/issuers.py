"""An OIDC issuer of our own, whose documents the scripted model's server holds."""

import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

SIGNERS = {
    "first": rsa.generate_private_key(65537, 2048),
    "second": ec.generate_private_key(ec.SECP256R1()),
    "shared": "a secret that is published, and so is none",
}
ALGORITHMS = {"first": "RS256", "second": "ES256", "shared": "HS256"}


class Issuer:
    def __init__(self, documents, url, path=""):
        self.url = url.removesuffix("/v1") + path
        self._documents, self._path = documents, path
        documents[f"{path}/.well-known/openid-configuration"] = {"jwks_uri": f"{self.url}/keys"}
        self.publish("first", "shared")

    def publish(self, *names):
        published = {"keys": [_public(name) for name in names]} if names else None
        self._documents[f"{self._path}/keys"] = published

    def token(self, signer="first", kid=None, **changes):
        claims = {"iss": self.url, "aud": "callwright", "exp": time.time() + 60, "sub": "a"}
        claims["scp"] = "use"
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        return jwt.encode(claims, SIGNERS[signer], ALGORITHMS[signer], {"kid": kid or signer})


def _public(name):
    key = SIGNERS[name] if name == "shared" else SIGNERS[name].public_key()
    algorithm = jwt.get_algorithm_by_name(ALGORITHMS[name])
    return algorithm.to_jwk(key, as_dict=True) | {"kid": name}
