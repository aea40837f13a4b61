"""The public keys with which Microsoft signs webhooks."""

import math

import anyio

from msglife_core.sdk import Context, Json, PlatformError, not_posted

_TRUSTED_FOR = 24 * 3600
# Anybody can send a token that names a new key, so that must not cause a request each time.
_FETCH_AGAIN_AFTER = 60
_TRY_AGAIN_AFTER = 5
# Teams waits 15 seconds for a webhook's answer, and there are two requests to make.
_TIMEOUT = 5


class SigningKeys:
    """Fetched daily, and when a token names a key that is not among them."""

    def __init__(self, openid_url: str) -> None:
        self._openid_url = openid_url
        self._lock = anyio.Lock()
        self._keys: dict[str, Json] = {}
        self._fetched_at = self._next_try_at = -math.inf
        self._failure: str | None = None

    async def find(self, id: str, context: Context) -> Json:
        """The key as a JWK, or None if Microsoft has no such key.

        Raises:
            PlatformError: That cannot be told now. A known key outlasts such an outage.
        """
        clock = context.clock
        is_stale = clock.monotonic() - self._fetched_at > _TRUSTED_FOR
        if id not in self._keys or (is_stale and not self._lock.locked()):
            async with self._lock:
                if clock.monotonic() >= self._next_try_at:
                    await self._refresh(context)
        if id not in self._keys and self._failure:
            raise not_posted(
                f"Microsoft's signing keys cannot be fetched ({self._failure}). "
                "Check openid_url, and that this machine can reach it."
            )
        return self._keys.get(id)

    async def _refresh(self, context: Context) -> None:
        try:
            url = await _get(self._openid_url, "jwks_uri", str, context)
            keys = await _get(url, "keys", list, context)
        except PlatformError as error:
            self._failure = error.failure.detail
            self._next_try_at = context.clock.monotonic() + _TRY_AGAIN_AFTER
        else:
            self._keys = {str(key.get("kid")): key for key in keys if isinstance(key, dict)}
            self._failure, self._fetched_at = None, context.clock.monotonic()
            self._next_try_at = self._fetched_at + _FETCH_AGAIN_AFTER


async def _get(url: str, name: str, kind: type, context: Context) -> Json:
    response = await context.http.request("GET", url, timeout=_TIMEOUT)
    value = response.json_object().get(name)
    if response.status != 200 or not (value and isinstance(value, kind)):
        raise not_posted(f"HTTP {response.status}, with no `{name}`")
    return value
