"""Access tokens, for which the service account's key signs an assertion."""

from urllib.parse import urlencode

import jwt

from msglife_core.sdk import Context, FailureKind, PlatformError, not_posted
from msglife_core.sdk.http import Response

from .key import HOW_TO_GET_ONE, Key, read_key
from .settings import Settings

_CHAT_SCOPE = "https://www.googleapis.com/auth/chat.bot"
_PUBSUB_SCOPE = "https://www.googleapis.com/auth/pubsub"
_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
# The same wherever the assertion is posted.
_AUDIENCE = "https://oauth2.googleapis.com/token"
_ASSERTION_LIFE = 3600
# Google's own client tries again after these, whatever the status.
_PASSING_ERRORS = ("internal_failure", "server_error", "temporarily_unavailable")


async def sign_in(settings: Settings, context: Context) -> tuple[str, float]:
    """A new token, and its life in seconds."""
    key = read_key(settings.key)
    scopes = [_CHAT_SCOPE, _PUBSUB_SCOPE] if settings.subscription else [_CHAT_SCOPE]
    form = {"grant_type": _GRANT, "assertion": _assertion(key, scopes, int(context.clock.now()))}
    response = await context.http.request(
        "POST",
        settings.token_url or key.token_url,
        data=urlencode(form).encode(),
        headers={"Content-Type": "application/x-www-form-urlencoded"},
        timeout=settings.timeout,
    )
    match response.status, response.json_object():
        case 200, {"access_token": str(value), "expires_in": int(life)}:
            return value, life
    raise _refusal(response, key)


def _assertion(key: Key, scopes: list[str], now: int) -> str:
    claims = {
        "iss": key.email,
        "aud": _AUDIENCE,
        "scope": " ".join(scopes),
        "iat": now,
        "exp": now + _ASSERTION_LIFE,
    }
    return jwt.encode(claims, jwt.Key.load(key.private, "RS256"), headers={"kid": key.id})


def _refusal(response: Response, key: Key) -> PlatformError:
    body = response.json_object()
    code, why = body.get("error"), str(body.get("error_description", "")).rstrip(".")
    detail = f"Google gave no access token for {key.email} (HTTP {response.status}"
    is_passing = code in _PASSING_ERRORS or why in _PASSING_ERRORS
    if is_passing or not (response.status in (400, 401, 403) and isinstance(code, str)):
        return not_posted(f"{detail})", retry_after=response.retry_after)
    detail += f", {code}: {why})"
    # A wrong clock has the same code as a wrong key, and may set itself right.
    if "reasonable timeframe" in why:
        return not_posted(f"{detail}. Set this machine's clock")
    advice = f"The key or its service account may be deleted or disabled. {HOW_TO_GET_ONE}"
    return not_posted(f"{detail}. {advice}", FailureKind.AUTH)
