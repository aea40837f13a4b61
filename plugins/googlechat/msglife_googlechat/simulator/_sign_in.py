"""Google's side of authentication: access tokens for the app, and signed tokens for webhooks."""

import json
import secrets
from datetime import UTC, datetime
from functools import cache

import jwt
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from msglife_core.sdk import Clock, Json

from ._wire import error

PROJECT = "simulated-project"
PROJECT_NUMBER = "123456789012"
_EMAIL = f"bot@{PROJECT}.iam.gserviceaccount.com"
_HOUR = 3600
_CLOCK_ERROR = 300


@cache
def _rsa_key(owner: str) -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@cache
def _certificate() -> str:
    key, name = _rsa_key("google"), x509.Name.from_rfc4514_string("CN=simulator")
    since, until = datetime(2020, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, since, until)
    return builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()


class SignIn:
    """The token endpoint and the published certificates."""

    def __init__(self, clock: Clock) -> None:
        self.key_is_deleted = False
        self.grant_error: str | None = None
        """An OAuth error code with which to refuse every assertion."""
        self.clock_error: float = 0
        """By how many seconds Google's clock is ahead, when it judges an assertion."""
        self.signing_key_id = "first"
        """Change it to have Google replace its certificate."""
        self.certificates_are_down = False
        self.certificate_requests = 0
        self.assertions: list[Json] = []
        """The claims of each assertion that earned a token."""
        self.tokens: dict[str, tuple[float, list[str]]] = {}
        """When each access token expires, and its scopes. Clear it to revoke them."""
        self._clock = clock

    def key_file(self, token_url: str) -> str:
        pem = _rsa_key("app").private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        fields = {"type": "service_account", "project_id": PROJECT, "client_email": _EMAIL}
        key = {"private_key_id": "0a" * 20, "private_key": pem.decode(), "token_uri": token_url}
        return json.dumps(fields | key)

    def sign(self, claims: Json) -> str:
        """A token as Google signs it, good for an hour unless `claims` say otherwise."""
        now = int(self._clock.now())
        claims = {"iat": now, "exp": now + _HOUR} | claims
        key = jwt.Key.load(_rsa_key("google"), "RS256")
        return jwt.encode(claims, key, headers={"kid": self.signing_key_id})

    def refusal(self, request: web.Request, scope: str) -> web.Response | None:
        """The answer to a request whose token does not allow it."""
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        expires, scopes = self.tokens.get(token, (0, []))
        if self._clock.now() >= expires:
            return error(401, "Request had invalid authentication credentials.")
        if f"https://www.googleapis.com/auth/{scope}" not in scopes:
            message = "Request had insufficient authentication scopes."
            return error(403, message, "ACCESS_TOKEN_SCOPE_INSUFFICIENT")
        return None

    async def grant(self, request: web.Request) -> web.Response:
        form = await request.post()
        if self.grant_error:
            return _refuse("No token can be given.", self.grant_error)
        if form.get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer":
            return _refuse("Invalid grant_type.", "unsupported_grant_type")
        try:
            claims = jwt.decode(
                str(form.get("assertion")),
                jwt.Key.load(_rsa_key("app").public_key(), "RS256"),
                audience="https://oauth2.googleapis.com/token",
                issuer=_EMAIL,
                options={"verify_exp": False, "verify_iat": False},
            )
        except jwt.InvalidTokenError:
            claims = None
        if claims is None or self.key_is_deleted:
            return _refuse("Invalid JWT Signature.")
        now = self._clock.now() + self.clock_error
        if not claims["iat"] - _CLOCK_ERROR <= now <= claims["exp"] <= claims["iat"] + _HOUR:
            return _refuse(
                "Invalid JWT: Token must be a short-lived token (60 minutes) and in a reasonable "
                "timeframe."
            )
        token = f"simulated.{secrets.token_urlsafe()}"
        self.assertions.append(claims)
        self.tokens[token] = self._clock.now() + _HOUR, claims["scope"].split()
        return web.json_response(
            {"access_token": token, "expires_in": _HOUR - 1, "token_type": "Bearer"}
        )

    async def certificates(self, request: web.Request) -> web.Response:
        self.certificate_requests += 1
        if self.certificates_are_down:
            return error(503, "The service is currently unavailable.")
        return web.json_response({self.signing_key_id: _certificate()})


def _refuse(description: str, code: str = "invalid_grant") -> web.Response:
    return web.json_response({"error": code, "error_description": description}, status=400)
