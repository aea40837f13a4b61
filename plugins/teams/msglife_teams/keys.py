"""The public keys with which Microsoft signs webhooks."""

from msglife_core.sdk import Context, Json, PlatformError, not_posted

# Teams waits 15 seconds for a webhook's answer, and there are two requests to make.
_TIMEOUT = 5


async def fetch_keys(openid_url: str, context: Context) -> dict[str, Json]:
    """The keys by their ids, each as a JWK."""
    try:
        url = await _get(openid_url, "jwks_uri", str, context)
        keys = await _get(url, "keys", list, context)
    except PlatformError as error:
        raise not_posted(
            f"Microsoft's signing keys cannot be fetched ({error.failure.detail}). "
            "Check openid_url, and that this machine can reach it."
        ) from None
    return {str(key.get("kid")): key for key in keys if isinstance(key, dict)}


async def _get(url: str, name: str, kind: type, context: Context) -> Json:
    response = await context.http.request("GET", url, timeout=_TIMEOUT)
    value = response.json_object().get(name)
    if response.status != 200 or not (value and isinstance(value, kind)):
        raise not_posted(f"HTTP {response.status}, with no `{name}`")
    return value
