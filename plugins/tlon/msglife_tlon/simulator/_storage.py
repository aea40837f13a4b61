"""%storage and %genuine on the bot's ship, the S3 bucket that they name, and Tlon's hosting."""

import secrets
from collections.abc import Callable, Sequence
from datetime import datetime
from urllib.parse import quote

from aiohttp import web

from msglife_core.sdk import Clock, Json

from ..s3 import Signer


class Storage:
    """The ship has a bucket. An account uses the hosting if its `hosting_url` is this one's."""

    def __init__(self, our: str, clock: Clock, url: Callable[[], str]) -> None:
        self.signer = Signer("AKIALOOPBACK", "the/secret+of-the-bucket", "eu-west-1")
        self.token = "0w1.the-token.of-the-ship"
        self.configuration: dict[str, Json] = {}
        self.credentials: dict[str, Json] = {}
        """These two are laid over what the ship would answer."""
        self.takes_acls = True
        """If not, the bucket refuses any, and is public by its own policy."""
        self.failures: list[web.HTTPException] = []
        """The answers to the next uploads."""
        self.puts = 0
        self.public: dict[str, bytes] = {}
        """What anybody can fetch, by URL."""
        self.media_types: dict[str, str] = {}
        self._our = our
        self._clock = clock
        self._url = url
        self._tickets: dict[str, Json] = {}

    @property
    def hosting_url(self) -> str:
        return f"{self._url()}/memex"

    def add_routes(self, router: web.UrlDispatcher) -> None:
        router.add_put("/s3/files/{key:.*}", self._put_in_bucket)
        router.add_put("/memex/v1/{ship}/upload", self._give_ticket)
        router.add_put("/memex/upload", self._put_with_ticket)

    def scry(self, path: Sequence[str]) -> Json:
        match path:
            case ["configuration"]:
                configuration = {
                    "buckets": ["files"],
                    "currentBucket": "files",
                    "region": self.signer.region,
                    "publicUrlBase": "",
                    "presignedUrl": "",
                    "service": "credentials",
                }
                return {"storage-update": {"configuration": configuration | self.configuration}}
            case ["credentials"]:
                credentials = {
                    "endpoint": f"{self._url()}/s3",
                    "accessKeyId": self.signer.key_id,
                    "secretAccessKey": self.signer.secret,
                }
                return {"storage-update": {"credentials": credentials | self.credentials}}
        return None

    def scry_genuine(self, path: Sequence[str]) -> Json:
        return self.token if list(path) == ["secret"] else None

    async def _put_in_bucket(self, request: web.Request) -> web.Response:
        content, query = await self._read(request), dict(request.query)
        signature = query.pop("X-Amz-Signature", None)
        headers = {name: request.headers[name] for name in query["X-Amz-SignedHeaders"].split(";")}
        signed_at = datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%S%z").timestamp()
        if signature != self.signer.signature(quote(request.path), query, headers):
            return _error(403, "SignatureDoesNotMatch")
        if signed_at + int(query["X-Amz-Expires"]) < self._clock.now():
            return _error(403, "AccessDenied")
        if "x-amz-acl" in query and not self.takes_acls:
            return _error(400, "AccessControlListNotSupported")
        if query.get("x-amz-acl") == "public-read" or not self.takes_acls:
            base = self.configuration.get("publicUrlBase") or f"{self._url()}/s3/files/"
            self._publish(base + quote(request.match_info["key"]), content, request)
        return web.Response()

    async def _give_ticket(self, request: web.Request) -> web.Response:
        wanted, ticket = await request.json(), secrets.token_hex(8)
        if (f"~{request.match_info['ship']}", wanted["token"]) != (self._our, self.token):
            raise web.HTTPForbidden
        path = f"{self.hosting_url}/files/{quote(wanted['fileName'])}"
        self._tickets[ticket] = (path, wanted["contentLength"], wanted["contentType"])
        url = f"{self.hosting_url}/upload?ticket={ticket}"
        return web.json_response({"url": url, "filePath": path})

    async def _put_with_ticket(self, request: web.Request) -> web.Response:
        content = await self._read(request)
        path, *announced = self._tickets[request.query["ticket"]]
        if announced != [len(content), request.content_type]:
            return _error(403, "SignatureDoesNotMatch")
        self._publish(path, content, request)
        return web.Response()

    async def _read(self, request: web.Request) -> bytes:
        content = await request.read()
        self.puts += 1
        if request.content_length is None:
            raise web.HTTPLengthRequired
        if self.failures:
            raise self.failures.pop(0)
        return content

    def _publish(self, url: str, content: bytes, request: web.Request) -> None:
        self.public[url], self.media_types[url] = content, request.content_type


def _error(status: int, code: str) -> web.Response:
    return web.Response(status=status, text=f"<Error><Code>{code}</Code></Error>")
