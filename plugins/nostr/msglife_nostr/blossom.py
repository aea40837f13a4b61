"""Uploading to Blossom servers, which keep bytes under their hash for anybody to fetch."""

import base64
import json
import time
from collections.abc import AsyncIterator, Callable
from urllib.parse import urlsplit

from msglife_core.sdk import (
    Failure,
    FailureKind,
    PlatformError,
    before_posting,
    classify,
    not_posted,
)
from msglife_core.sdk.http import Http, Upload, upload_seconds

from .errors import describe, most_hopeful, tidy_reason
from .events import Kind, Rumor, Signer
from .settings import Settings

# Any other refusal counts as `permission`. None is `auth`, since text can still go.
_REFUSALS = {
    **dict.fromkeys((301, 308), FailureKind.PERMISSION),
    **dict.fromkeys((413, 415), FailureKind.INVALID_PAYLOAD),
    429: FailureKind.RATE_LIMIT,
}
# A server refuses a token that is dated ahead of its own clock.
_CLOCK_SLACK = 60


class Blossom:
    """The account's servers. The first that takes a file is enough."""

    def __init__(self, settings: Settings, signer: Signer, http: Http) -> None:
        self._servers = settings.blossom_servers
        self._timeout = settings.timeout
        self._signer = signer
        self._http = http

    async def upload(self, read: Callable[[], AsyncIterator[bytes]], digest: str, size: int) -> str:
        """Returns the URL. A failure here has posted nothing."""
        failures: dict[str, Failure] = {}
        for server in self._servers:
            try:
                with before_posting():
                    return await self._put(server, Upload(read(), size), digest)
            except PlatformError as error:
                failures[server] = error.failure
        if not failures:
            raise not_posted("a file needs `blossom_servers`", FailureKind.PERMISSION)
        best = most_hopeful(failures)
        detail = f"no server took the file ({describe(failures)})"
        raise not_posted(detail, best.kind, retry_after=best.retry_after)

    async def _put(self, server: str, content: Upload, digest: str) -> str:
        timeout = self._timeout + upload_seconds(content.size)
        headers = {"Authorization": self._token(server, digest, timeout), "X-SHA-256": digest}
        response = await self._http.request(
            "PUT", f"{server}/upload", data=content, headers=headers, timeout=timeout
        )
        if response.status not in (200, 201):
            reason = tidy_reason(response.headers.get("X-Reason", ""))
            detail = f"HTTP {response.status} {reason}".strip()
            raise classify(
                _REFUSALS, response.status, detail=detail, retry_after=response.retry_after
            )
        match response.json():
            case {"url": str(url), "sha256": stored} if url and stored == digest:
                return url
        raise not_posted("it did not store the file as it was sent", FailureKind.PERMISSION)

    def _token(self, server: str, digest: str, lasts: float) -> str:
        """Good for this file on this server alone. It bears the real time, which servers check."""
        now = int(time.time())
        tags = [
            ["t", "upload"],
            ["x", digest],
            ["server", urlsplit(server).hostname or ""],
            ["expiration", str(now + int(lasts) + _CLOCK_SLACK)],
        ]
        token = Rumor(self._signer.pubkey, now - _CLOCK_SLACK, Kind.BLOSSOM_AUTH, tags, "Upload")
        signed = json.dumps(self._signer.signed(token)).encode()
        # The specification forbids padding, which older servers demand. With spaces, none is due.
        return f"Nostr {base64.urlsafe_b64encode(signed + b' ' * (-len(signed) % 3)).decode()}"
