"""Putting files where the ship's own app would: with Tlon's hosting, or in its owner's bucket."""

import re
import secrets
from collections.abc import Mapping
from urllib.parse import urljoin, urlsplit

from attrs import evolve
from cachetools import LRUCache

from msglife_core.sdk import (
    Call,
    Context,
    FailureKind,
    File,
    Json,
    before_posting,
    classify,
    not_posted,
)
from msglife_core.sdk.http import Response, Upload, upload_seconds

from .client import Ship
from .errors import garbled
from .s3 import Signer
from .settings import Settings

_REMEMBERED = 256
_LONGEST_NAME = 100
_CREDENTIALS = ("endpoint", "accessKeyId", "secretAccessKey")
_PUBLIC = {"x-amz-acl": "public-read"}
# Any other refusal fails the message as `permission`. None is `auth`, since text can still go.
_REFUSALS: dict[str | int, FailureKind] = {
    "RequestTimeout": FailureKind.TRANSIENT,
    # The bucket is in another region.
    301: FailureKind.PERMISSION,
    413: FailureKind.INVALID_PAYLOAD,
    429: FailureKind.RATE_LIMIT,
}
_NO_STORAGE = (
    "The ship has no storage for files. Give it an S3 bucket in its settings, set `hosting_url` "
    "if Tlon hosts it, or attach the file by URL"
)


class Storage:
    """Whoever has a file's URL can read it, so each has a name that cannot be guessed."""

    def __init__(self, ship: Ship, settings: Settings, context: Context) -> None:
        self._ship = ship
        self._hosting = settings.hosting
        self._context = context
        self._urls = LRUCache[tuple[str, File], str](_REMEMBERED)
        self._refusing_acls: set[str] = set()

    async def files_of(self, call: Call) -> list[File]:
        """Each with a `url`. One upload serves all attempts of this process."""
        files = []
        for file in call.part.files:
            if not (url := file.url or file.upload_id or self._urls.get((call.id, file))):
                with before_posting():
                    url = self._urls[call.id, file] = await self._upload(file)
            files.append(evolve(file, url=url))
        return files

    async def _upload(self, file: File) -> str:
        name = re.sub(r"[^\w.-]+", "_", file.name, flags=re.ASCII)[-_LONGEST_NAME:]
        key = f"{self._ship.name[1:]}/{secrets.token_hex(16)}-{name}"
        configuration, credentials = (
            await self._ask("configuration"),
            await self._ask("credentials"),
        )
        has_bucket = all(map(credentials.get, _CREDENTIALS)) and configuration.get("currentBucket")
        if self._hosting and (configuration.get("service") == "presigned-url" or not has_bucket):
            return await self._to_hosting(file, key)
        if not has_bucket:
            raise not_posted(_NO_STORAGE, FailureKind.PERMISSION)
        return await self._to_bucket(file, key, configuration, credentials)

    async def _ask(self, what: str) -> dict[str, Json]:
        match await self._ship.scry(f"/storage/{what}"):
            case None:
                return {}
            case {"storage-update": dict(update)} if isinstance(update.get(what), dict):
                return dict(update[what])
        raise garbled(f"its storage {what}")

    async def _to_hosting(self, file: File, key: str) -> str:
        if not isinstance(token := await self._ship.scry("/genuine/secret"), str):
            raise not_posted(_NO_STORAGE, FailureKind.PERMISSION)
        self._context.conceal(token)
        wanted = {"contentLength": file.size, "contentType": file.media_type, "fileName": key}
        url = f"{self._hosting}/v1/{self._ship.name[1:]}/upload"
        response = await self._context.http.request(
            "PUT", url, json={"token": token, **wanted}, timeout=self._ship.timeout
        )
        match _accepted(response).json():
            case {"url": str(signed), "filePath": str(public)} if signed and public:
                _accepted(await self._put(signed, file, {}))
                return public
        raise not_posted("Tlon's hosting named no place for the file")

    async def _to_bucket(self, file: File, key: str, configuration: Json, credentials: Json) -> str:
        endpoint, key_id, secret = (credentials[name].strip() for name in _CREDENTIALS)
        self._context.conceal(secret)
        signer = Signer(key_id, secret, configuration.get("region") or "us-east-1")
        endpoint = endpoint if "://" in endpoint else f"https://{endpoint}"
        bucket = f"{endpoint.rstrip('/')}/{configuration['currentBucket']}"
        url = f"{bucket}/{key}"

        async def put(acl: Mapping[str, str]) -> Response:
            # DigitalOcean reads the ACL only from a header.
            headers = acl if urlsplit(url).netloc.endswith(".digitaloceanspaces.com") else {}
            signed = signer.presign(url, acl, headers, self._context.clock.now())
            return await self._put(signed, file, headers)

        # A bucket that is public by its own policy answers 400 to any ACL.
        response = await put({} if bucket in self._refusing_acls else _PUBLIC)
        may_be_the_acl = response.status == 400 and _code(response) not in _REFUSALS
        if may_be_the_acl and bucket not in self._refusing_acls:
            response = _accepted(await put({}))
            self._refusing_acls.add(bucket)
        _accepted(response)
        base = configuration.get("publicUrlBase")
        return urljoin(base, key) if base else url

    async def _put(self, signed: str, file: File, headers: Mapping[str, str]) -> Response:
        if query := urlsplit(signed).query:
            self._context.conceal(query, is_brief=True)
        return await self._context.http.request(
            "PUT",
            signed,
            data=Upload(self._context.read(file), file.size, file.name, file.media_type),
            headers={**headers, "Cache-Control": "public, max-age=3600"},
            timeout=self._ship.timeout + upload_seconds(file.size),
        )


def _accepted(response: Response) -> Response:
    if 200 <= response.status < 300:
        return response
    code = _code(response)
    detail = f"The ship's storage answered the file with HTTP {response.status} {code}".strip()
    raise classify(
        _REFUSALS, code, response.status, detail=detail, retry_after=response.retry_after
    )


def _code(response: Response) -> str:
    found = re.search(rb"<Code>(\w{1,64})</Code>", response.body)
    return found[1].decode() if found else ""
