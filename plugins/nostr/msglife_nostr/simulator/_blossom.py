"""A Blossom server that checks all that its specification lets it."""

import base64
import hashlib
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

import anyio
from aiohttp import web

from ..events import Kind, is_signed, tag_values

_MOST_BYTES = 200_000_000


class BlossomServer:
    """Takes anybody's upload, and gives it to anybody."""

    url: str

    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}
        """By URL."""
        self.failures: list[int] = []
        """The statuses with which the next uploads are answered."""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        app = web.Application(client_max_size=_MOST_BYTES)
        app.router.add_put("/upload", self._upload)
        app.router.add_get("/{digest:[0-9a-f]{64}}.bin", self._download)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        try:
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield self
        finally:
            with anyio.CancelScope(shield=True):
                await runner.cleanup()

    def keep(self, content: bytes) -> str:
        url = f"{self.url}/{hashlib.sha256(content).hexdigest()}.bin"
        self.blobs[url] = content
        return url

    async def _download(self, request: web.Request) -> web.Response:
        content = self.blobs.get(self.url + request.path)
        return web.Response(status=404) if content is None else web.Response(body=content)

    async def _upload(self, request: web.Request) -> web.Response:
        content = await request.read()
        digest = hashlib.sha256(content).hexdigest()
        if self.failures:
            return _refusal(self.failures.pop(0), "Not this time")
        if request.content_length is None:
            return _refusal(411, "No Content-Length")
        if request.headers.get("X-SHA-256", digest) != digest:
            return _refusal(409, "Another hash")
        if not _authorizes(request, digest):
            return _refusal(401, "Bad token")
        count, url = len(self.blobs), self.keep(content)
        descriptor = {"url": url, "sha256": digest, "size": len(content)}
        return web.json_response(
            {**descriptor, "type": request.content_type, "uploaded": int(time.time())},
            status=201 if len(self.blobs) > count else 200,
        )


def _authorizes(request: web.Request, digest: str) -> bool:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme != "Nostr":
        return False
    event = json.loads(base64.urlsafe_b64decode(f"{token}=="))
    tags, now = event["tags"], time.time()
    return bool(
        is_signed(event, event["pubkey"], Kind.BLOSSOM_AUTH)
        and event["content"]
        and event["created_at"] <= now < int(*tag_values(tags, "expiration"))
        and tag_values(tags, "t") == ["upload"]
        and digest in tag_values(tags, "x")
        and tag_values(tags, "server") in ([], [request.url.host])
    )


def _refusal(status: int, reason: str) -> web.Response:
    return web.Response(status=status, headers={"X-Reason": reason})
