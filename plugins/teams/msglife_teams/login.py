"""The bot's access token, from Microsoft Entra ID."""

import math
from urllib.parse import urlencode

import anyio
from attrs import field, frozen

from msglife_core.sdk import Context, FailureKind, PlatformError, before_posting, not_posted

from .errors import login_error
from .settings import Settings

_RENEW_EARLY = 300
_RENEW_AGAIN_AFTER = 30


@frozen
class Token:
    """Its times are by the wall clock, which also runs while the machine sleeps."""

    value: str = field(repr=False)
    issued_at: float
    expires_at: float


class Login:
    """Signs in once for all the calls that are waiting, and again before the token expires."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = anyio.Lock()
        self._token: Token | None = None
        self._renew_at = -math.inf

    async def token(self, context: Context) -> Token:
        if self._token and self._token.issued_at <= context.clock.now() < self._renew_at:
            return self._token
        with anyio.move_on_after(2 * self._settings.timeout):
            async with self._lock:
                return await self._renewed(context)
        raise not_posted("Microsoft Entra ID has not given the bot a token in time")

    def discard(self, token: Token) -> None:
        if token is self._token:
            self._token = None

    async def _renewed(self, context: Context) -> Token:
        held, now = self._token, context.clock.now()
        if held and held.issued_at <= now < self._renew_at:
            return held
        try:
            with before_posting():
                self._token = token = await self._sign_in(context)
        except PlatformError as error:
            now = context.clock.now()
            if not held or now >= held.expires_at or error.failure.kind is FailureKind.AUTH:
                raise
            self._renew_at = min(now + _RENEW_AGAIN_AFTER, held.expires_at)
            return held
        life = token.expires_at - token.issued_at
        self._renew_at = token.expires_at - min(_RENEW_EARLY, life / 2)
        return token

    async def _sign_in(self, context: Context) -> Token:
        settings, now = self._settings, context.clock.now()
        tenant = settings.login_tenant or settings.tenant_id
        form = {
            "grant_type": "client_credentials",
            "client_id": settings.app_id,
            "client_secret": settings.client_secret.reveal(),
            "scope": f"{settings.issuer.rstrip('/')}/.default",
        }
        response = await context.http.request(
            "POST",
            f"{settings.login_url.rstrip('/')}/{tenant}/oauth2/v2.0/token",
            data=urlencode(form).encode(),
            headers={"Content-Type": "application/x-www-form-urlencoded"},
            timeout=settings.timeout,
        )
        match response.status, response.json_object():
            case 200, {"access_token": str(value), "expires_in": int(life)}:
                context.conceal(value, is_brief=True)
                return Token(value, now, now + life)
        raise login_error(response)
