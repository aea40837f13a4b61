"""Fetching an image, whose URL is whatever its sender typed."""

import re
from collections.abc import AsyncIterator
from urllib.parse import urljoin, urlsplit

from msglife_core.sdk import FailureKind
from msglife_core.sdk.http import Http

from .errors import refused

_MOST_REDIRECTS = 5
_PUBLIC_NAME = re.compile(r".+\.(?!(?:localhost|local|internal)$)[a-z][a-z0-9-]+")


async def download(http: Http, url: str, *, ship_url: str) -> AsyncIterator[bytes]:
    """Stream it, with no cookie, from the ship or from a named host that has a certificate."""
    for _ in range(_MOST_REDIRECTS + 1):
        if not url.startswith(f"{ship_url}/") and not is_public(url):
            raise refused(FailureKind.PERMISSION, "The image is not at a public https address")
        async with http.stream(url) as response:
            if response.status == 200:
                async for chunk in response.chunks:
                    yield chunk
                return
            if not (location := response.headers.get("Location")):
                break
            url = urljoin(url, location)
    kind = FailureKind.NOT_FOUND if response.status in (404, 410) else FailureKind.TRANSIENT
    raise refused(kind, f"The image's server answered HTTP {response.status}")


def is_public(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme == "https" and bool(_PUBLIC_NAME.fullmatch(parts.hostname or ""))
