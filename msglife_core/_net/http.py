"""aiohttp, wrapped once: no retries, no secrets in errors, and an honest `posted`."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache

import aiohttp
from attrs import field, frozen

from .._model import jsontext
from .._model.failure import FailureKind, PlatformError, Posted
from .._model.jsontype import Json
from .._model.secret import Redactor
from .json_requests import JsonRequests
from .public import PublicResolver, refuse_private_literals, refuse_private_names
from .websocket import WebSocket

_CONNECT_SECONDS = 10
_CHUNK_BYTES = 256 * 1024
_FRAME_BYTES = 4 * 1024 * 1024
# A hold is stored, so an absurd one would silence the account for good.
_LONGEST_RETRY_AFTER = 7 * 24 * 3600
# These can only happen before the first byte of the request is written.
_NEVER_WRITTEN = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
    aiohttp.NonHttpUrlClientError,
)
_TRANSPORT_ERRORS = (aiohttp.ClientError, OSError, TimeoutError)


@frozen
class Response:
    """An answer whose body has been read."""

    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)

    def json(self) -> Json:
        """The body as JSON. Anything else is a failure that may have posted."""
        try:
            return jsontext.loads(self.body)
        except ValueError:
            detail = f"HTTP {self.status} with a body that is not JSON"
            raise PlatformError(FailureKind.UNKNOWN, detail) from None

    def json_object(self) -> dict[str, Json]:
        """The body if it is a JSON object, and else an empty one: a gateway's errors are not."""
        try:
            body = self.json()
        except PlatformError:
            return {}
        return body if isinstance(body, dict) else {}

    @property
    def date(self) -> float | None:
        """The time by the server's clock, in whole seconds, if it says."""
        return _http_date(self.headers.get("Date", ""))

    @property
    def retry_after(self) -> float | None:
        """The seconds that `Retry-After` asks for. None leaves the waiting to core's backoff."""
        value = self.headers.get("Retry-After", "")
        try:
            seconds = float(value)
        except ValueError:
            until, now = _http_date(value), self.date
            seconds = until - now if until and now else 0
        return seconds if 0 < seconds <= _LONGEST_RETRY_AFTER else None


@frozen
class StreamedResponse:
    """An answer whose body is read piece by piece."""

    status: int
    headers: Mapping[str, str] = field(repr=False)
    chunks: AsyncIterator[bytes]


@frozen
class Upload:
    """A file in a multipart form, or a whole request body. It is streamed."""

    chunks: AsyncIterable[bytes]
    size: int
    name: str = "file"
    media_type: str = "application/octet-stream"


class _UploadPayload(aiohttp.AsyncIterablePayload):
    """Knows its size, because not every platform takes a chunked request."""

    def __init__(self, upload: Upload) -> None:
        super().__init__(upload.chunks, content_type=upload.media_type)
        self._size = upload.size


class Http:
    """Each call makes at most one request, and raises `PlatformError` if it gets no answer.

    Every status is an answer, left for the caller to classify. Cookies are not kept, and
    only `download` follows redirects.
    """

    def __init__(
        self,
        *,
        proxy: str | None = None,
        redact: Callable[[str], str] | None = None,
        public_only: bool = False,
    ) -> None:
        self._proxy = proxy
        self._redact = redact or Redactor()
        # With a proxy, the resolver sees only the proxy, which may well be on a private address.
        resolver = PublicResolver() if public_only and not proxy else None
        guards = (refuse_private_literals, *([refuse_private_names] if proxy else []))
        connector = aiohttp.TCPConnector(limit=0, resolver=resolver)
        self._json_requests = None if proxy or public_only else JsonRequests(connector)
        self._session = aiohttp.ClientSession(
            connector=connector,
            middlewares=guards if public_only else (),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
        )
        # aiohttp would repeat a PUT or DELETE whose connection dropped, and has no public switch.
        self._session._retry_connection = False

    async def aclose(self) -> None:
        await self._session.close()
        if self._json_requests:
            self._json_requests.close()

    async def request(
        self,
        method: str,
        url: str,
        *,
        json: Json = None,
        data: bytes | Upload | None = None,
        form: Mapping[str, Json | Upload] | None = None,
        params: Mapping[str, str | int] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 60,
    ) -> Response:
        """Send `json`, raw `data` or a multipart `form`, and read the whole answer.

        A form's value that is neither a string nor an `Upload` goes as JSON.
        """
        try:
            if json is not None and self._json_requests and not params:
                named = tuple(headers.items()) if headers else ()
                body, limits = jsontext.dumps(json), _whole_call_within(timeout)
                return Response(*await self._json_requests.send(method, url, named, body, limits))
            response = await self._session.request(
                method,
                url,
                data=_body(json, data, form),
                params=params,
                headers=headers,
                timeout=_whole_call_within(timeout),
                allow_redirects=False,
            )
            # Reading releases the connection, or if it fails, closes it.
            return Response(response.status, response.headers, await response.read())
        except _TRANSPORT_ERRORS as error:
            failure = self._classify(error)
        # Raised out here so that it holds no link to the original, which names the URL.
        raise failure

    @asynccontextmanager
    async def stream(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        silence: float = 60,
        follow_redirects: bool = False,
    ) -> AsyncIterator[StreamedResponse]:
        """GET a body piece by piece. It fails after `silence` seconds without a byte."""
        timeout = aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=silence)
        try:
            response = await self._session.get(
                url, headers=headers, timeout=timeout, allow_redirects=follow_redirects
            )
        except _TRANSPORT_ERRORS as error:
            raise self._classify(error) from None
        async with response:
            yield StreamedResponse(response.status, response.headers, self._chunks(response))

    async def download(
        self, url: str, *, headers: Mapping[str, str] | None = None
    ) -> AsyncIterator[bytes]:
        """Stream a file. Any status but 200 is a failure."""
        async with self.stream(url, headers=headers, follow_redirects=True) as response:
            if response.status != 200:
                gone = response.status in (404, 410)
                kind = FailureKind.NOT_FOUND if gone else FailureKind.TRANSIENT
                raise PlatformError(kind, f"HTTP {response.status}", posted=Posted.NO)
            async for chunk in response.chunks:
                yield chunk

    async def download_public(self, url: str) -> AsyncIterator[bytes]:
        """`download`, for a URL that a sender typed: it reaches only public addresses."""
        async with self._guarded() as guarded:
            async for chunk in guarded.download(url):
                yield chunk

    @asynccontextmanager
    async def websocket(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        ping: float | None = None,
        public_only: bool = False,
        max_frame_bytes: int = _FRAME_BYTES,
    ) -> AsyncIterator[WebSocket]:
        """Connect. With `ping`, a peer that is silent for about that long is dropped.

        `public_only` is for a URL that a stranger chose. A frame over `max_frame_bytes` ends
        the connection.
        """
        if public_only:
            async with (
                self._guarded() as http,
                http.websocket(
                    url, headers=headers, ping=ping, max_frame_bytes=max_frame_bytes
                ) as ws,
            ):
                yield ws
            return
        try:
            socket = await self._session.ws_connect(
                url, headers=headers, heartbeat=ping, max_msg_size=max_frame_bytes
            )
        except _TRANSPORT_ERRORS as error:
            detail = self._classify(error).failure.detail
            raise PlatformError(FailureKind.TRANSIENT, detail, posted=Posted.NO) from None
        wrapped = WebSocket(socket)
        try:
            yield wrapped
        finally:
            await wrapped.close()

    def _guarded(self) -> aclosing[Http]:
        return aclosing(Http(proxy=self._proxy, redact=self._redact, public_only=True))

    async def _chunks(self, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        try:
            async for chunk in response.content.iter_chunked(_CHUNK_BYTES):
                yield chunk
        except _TRANSPORT_ERRORS as error:
            raise self._classify(error) from None

    def _classify(self, error: Exception) -> PlatformError:
        detail = self._redact(str(error)) or "no answer in time"
        if isinstance(error, _NEVER_WRITTEN):
            return PlatformError(FailureKind.TRANSIENT, detail, posted=Posted.NO)
        return PlatformError(FailureKind.UNKNOWN, detail)


def _http_date(text: str) -> float | None:
    try:
        return mktime_tz(parts) if (parts := parsedate_tz(text)) else None
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=32)
def _whole_call_within(seconds: float) -> aiohttp.ClientTimeout:
    # Connecting gives up first, since only its own timeout proves that nothing was written.
    return aiohttp.ClientTimeout(total=seconds, connect=min(_CONNECT_SECONDS, seconds / 2))


def _body(
    json: Json, data: bytes | Upload | None, form: Mapping[str, Json | Upload] | None
) -> aiohttp.Payload | bytes | None:
    if json is not None:
        return aiohttp.BytesPayload(jsontext.dumps(json), content_type="application/json")
    if form:
        return _multipart(form)
    return _UploadPayload(data) if isinstance(data, Upload) else data


def _multipart(form: Mapping[str, Json | Upload]) -> aiohttp.MultipartWriter:
    writer = aiohttp.MultipartWriter("form-data")
    for name, value in form.items():
        if isinstance(value, Upload):
            part = writer.append_payload(_UploadPayload(value))
            part.set_content_disposition(
                "form-data", quote_fields=False, name=name, filename=value.name
            )
        else:
            text = value if isinstance(value, str) else jsontext.dumps(value).decode()
            writer.append(text).set_content_disposition("form-data", quote_fields=False, name=name)
    return writer
