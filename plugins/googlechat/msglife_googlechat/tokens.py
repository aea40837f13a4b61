"""Access tokens, for which the service account's key signs an assertion."""

from urllib.parse import urlencode

import anyio
import jwt
from attrs import field, frozen

from msglife_core.sdk import Clock, Context, FailureKind, PlatformError, before_posting, not_posted
from msglife_core.sdk.http import Response

from .key import HOW_TO_GET_ONE, Key, read_key
from .settings import Settings

_CHAT_SCOPE = "https://www.googleapis.com/auth/chat.bot"
_PUBSUB_SCOPE = "https://www.googleapis.com/auth/pubsub"
_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
# The same wherever the assertion is posted.
_AUDIENCE = "https://oauth2.googleapis.com/token"
_ASSERTION_LIFE = 3600
_SHARE_OF_LIFE_USED = 0.9


@frozen
class Token:
    """An access token, and when it was asked for."""

    value: str = field(repr=False)
    life: float
    wall_time: float
    monotonic_time: float

    def age(self, clock: Clock) -> float:
        # The wall clock can be set back, and the monotonic one stops while a machine sleeps.
        return max(clock.now() - self.wall_time, clock.monotonic() - self.monotonic_time)


class Tokens:
    """Keeps one account's token, and renews it shortly before it expires."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._token: Token | None = None
        self._renewing = anyio.Lock()

    async def current(self, context: Context) -> Token:
        if token := self._usable(context.clock):
            return token
        async with self._renewing:
            with before_posting():
                self._token = self._usable(context.clock) or await self._request(context)
            return self._token

    def discard(self, token: Token) -> None:
        if self._token is token:
            self._token = None

    def _usable(self, clock: Clock) -> Token | None:
        token = self._token
        return token if token and token.age(clock) < token.life * _SHARE_OF_LIFE_USED else None

    async def _request(self, context: Context) -> Token:
        settings, key = self._settings, read_key(self._settings.key)
        now, monotonic = context.clock.now(), context.clock.monotonic()
        form = {"grant_type": _GRANT, "assertion": self._assertion(key, int(now))}
        response = await context.http.request(
            "POST",
            settings.token_url or key.token_url,
            data=urlencode(form).encode(),
            headers={"Content-Type": "application/x-www-form-urlencoded"},
            timeout=settings.timeout,
        )
        match response.status, response.json_object():
            case 200, {"access_token": str(value), "expires_in": int(life)}:
                context.conceal(value, is_brief=True)
                return Token(value, life, now, monotonic)
        raise _refusal(response, key)

    def _assertion(self, key: Key, now: int) -> str:
        scopes = [_CHAT_SCOPE, _PUBSUB_SCOPE] if self._settings.subscription else [_CHAT_SCOPE]
        claims = {
            "iss": key.email,
            "aud": _AUDIENCE,
            "scope": " ".join(scopes),
            "iat": now,
            "exp": now + _ASSERTION_LIFE,
        }
        return jwt.encode(claims, key.private, "RS256", headers={"kid": key.id})


def _refusal(response: Response, key: Key) -> PlatformError:
    body = response.json_object()
    code, why = body.get("error"), str(body.get("error_description", "")).rstrip(".")
    detail = f"Google gave no access token for {key.email} (HTTP {response.status}"
    if not (response.status in (400, 401, 403) and isinstance(code, str)):
        return not_posted(f"{detail})", retry_after=response.retry_after)
    detail += f", {code}: {why})"
    # A wrong clock has the same code as a wrong key, and may set itself right.
    if "reasonable timeframe" in why:
        return not_posted(f"{detail}. Set this machine's clock")
    advice = f"The key or its service account may be deleted or disabled. {HOW_TO_GET_ONE}"
    return not_posted(f"{detail}. {advice}", FailureKind.AUTH)
