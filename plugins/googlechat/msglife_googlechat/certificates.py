"""The certificates with which Google signs webhooks, which it replaces every few days."""

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

from msglife_core.sdk import Context, PlatformError, not_posted

# Chat waits 30 seconds for a webhook's answer.
_TIMEOUT = 10


async def fetch_keys(url: str, context: Context) -> dict[str, RSAPublicKey]:
    try:
        response = await context.http.request("GET", url, timeout=_TIMEOUT)
        if response.status != 200:
            raise ValueError(f"HTTP {response.status}")
        return _keys_in(response.json_object())
    except (PlatformError, ValueError) as error:
        raise not_posted(f"Google's certificates cannot be fetched from {url}: {error}") from None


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
