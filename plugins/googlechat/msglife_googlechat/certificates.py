"""The certificates with which Google signs webhooks, which it replaces every few days."""

import math

import anyio
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

from msglife_core.sdk import Context, PlatformError, not_posted

_FRESH_FOR = 3600
_USABLE_FOR = 24 * 3600
# So that requests with made-up key ids cannot have Google asked again and again.
_LEAST_BETWEEN_FETCHES = 10
# Chat waits 30 seconds for a webhook's answer.
_TIMEOUT = 10


class Certificates:
    """Keeps the keys that are published at `url`."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: dict[str, RSAPublicKey] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._trouble: str | None = None
        self._fetching = anyio.Lock()

    async def key(self, id: str, context: Context) -> RSAPublicKey | None:
        """None if Google has no such key. Raises if that cannot be told."""
        clock = context.clock
        if id not in self._keys or clock.monotonic() - self._fetched_at > _FRESH_FOR:
            async with self._fetching:
                if clock.monotonic() - self._tried_at >= _LEAST_BETWEEN_FETCHES:
                    await self._refresh(context)
        is_usable = id in self._keys and clock.monotonic() - self._fetched_at < _USABLE_FOR
        if self._trouble and not is_usable:
            raise not_posted(
                f"Google's certificates cannot be fetched from {self._url}: {self._trouble}"
            )
        return self._keys.get(id)

    async def _refresh(self, context: Context) -> None:
        try:
            response = await context.http.request("GET", self._url, timeout=_TIMEOUT)
            if response.status != 200:
                raise ValueError(f"HTTP {response.status}")
            self._keys = _keys_in(response.json_object())
            self._fetched_at, self._trouble = context.clock.monotonic(), None
        except (PlatformError, ValueError) as error:
            self._trouble = str(error)
        self._tried_at = context.clock.monotonic()


def _keys_in(certificates: dict[str, object]) -> dict[str, RSAPublicKey]:
    keys = {
        id: key
        for id, pem in certificates.items()
        if isinstance(pem, str)
        if isinstance(
            key := x509.load_pem_x509_certificate(pem.encode()).public_key(), RSAPublicKey
        )
    }
    if not keys:
        raise ValueError("the answer holds no X.509 certificate")
    return keys
