"""Microsoft's identity services: the bot's access tokens, and the signing of webhooks."""

import secrets
from collections import Counter
from functools import cache

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from msglife_core.sdk import Clock, Json

APP_ID = "0b0b0b0b-1111-4222-8333-444444444444"
BOT_ID = f"28:{APP_ID}"
TENANT = "7e7e7e7e-1111-4222-8333-444444444444"
ISSUER = "https://api.botframework.com"
OPENID_PATH = "/v1/.well-known/openidconfiguration"

_TOKEN_LIFE = 3599


@cache
def private_key(id: str) -> rsa.RSAPrivateKey:
    # A signature of this size fills its base64, so that no two spellings are the same one.
    return rsa.generate_private_key(public_exponent=65537, key_size=2064)


class Identity:
    """Microsoft Entra ID's token endpoint, and the Bot Connector's keys."""

    client_secret = "s1m~Ulated.client_secret+/="

    def __init__(self, clock: Clock) -> None:
        self.endorsements = {"first": ["msteams", "webchat"]}
        """The published keys by id. The last one signs."""
        self.tokens: dict[str, float] = {}
        """When each access token expires. Removing one revokes it."""
        self.calls: Counter[str] = Counter()
        """How often `token` and `keys` were asked for."""
        self.is_down = False
        self._clock = clock

    def add_routes(self, router: web.UrlDispatcher) -> None:
        router.add_post("/{tenant}/oauth2/v2.0/token", self._token)
        router.add_get(OPENID_PATH, self._metadata)
        router.add_get("/v1/.well-known/keys", self._keys)

    def sign(self, service_url: str, *, key: str | None = None, **claims: Json) -> str:
        """A webhook's token. A claim that is given as None is left out."""
        key, now = key or list(self.endorsements)[-1], int(self._clock.now())
        usual = {"iss": ISSUER, "aud": APP_ID, "nbf": now, "exp": now + 3600}
        payload = usual | {"serviceurl": service_url} | claims
        payload = {name: value for name, value in payload.items() if value is not None}
        return jwt.encode(payload, jwt.Key.load(private_key(key), "RS256"), headers={"kid": key})

    def admits(self, request: web.Request) -> bool:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return self._clock.now() < self.tokens.get(token, 0)

    async def _token(self, request: web.Request) -> web.Response:
        self.calls["token"] += 1
        form = await request.post()
        if self.is_down:
            return web.Response(status=503)
        if request.match_info["tenant"] != TENANT:
            return _refusal(400, "invalid_request", "AADSTS90002: Tenant not found.")
        if form.get("client_id") != APP_ID:
            return _refusal(400, "unauthorized_client", "AADSTS700016: Application not found.")
        if form.get("client_secret") != self.client_secret:
            return _refusal(401, "invalid_client", "AADSTS7000215: Invalid client secret provided.")
        asked = form.get("grant_type"), form.get("scope")
        if asked != ("client_credentials", f"{ISSUER}/.default"):
            return _refusal(400, "invalid_scope", "AADSTS70011: The scope is not valid.")
        token = secrets.token_urlsafe(32)
        self.tokens[token] = self._clock.now() + _TOKEN_LIFE
        answer = {"token_type": "Bearer", "expires_in": _TOKEN_LIFE, "access_token": token}
        return web.json_response(answer)

    async def _metadata(self, request: web.Request) -> web.Response:
        keys = str(request.url.with_name("keys"))
        return web.json_response({"issuer": ISSUER, "jwks_uri": keys})

    async def _keys(self, request: web.Request) -> web.Response:
        self.calls["keys"] += 1
        if self.is_down:
            return web.Response(status=503)
        keys = [
            RSAAlgorithm.to_jwk(private_key(id).public_key(), as_dict=True)
            | {"kid": id, "use": "sig", "endorsements": endorsements}
            for id, endorsements in self.endorsements.items()
        ]
        return web.json_response({"keys": keys})


def _refusal(status: int, error: str, description: str) -> web.Response:
    description += "\r\nTrace ID: 0\r\nCorrelation ID: 0"
    return web.json_response({"error": error, "error_description": description}, status=status)
