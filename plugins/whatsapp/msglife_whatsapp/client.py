"""The Cloud API over HTTP: one request for each call."""

from collections.abc import AsyncIterator, Mapping
from urllib.parse import quote

from msglife_core.sdk import Context, FailureKind, File, Json, PlatformError, not_posted
from msglife_core.sdk.http import Api, Response, Upload

from .errors import error_in_answer, is_unseen_object
from .settings import Settings

_PRODUCT = {"messaging_product": "whatsapp"}


class Client:
    """One phone number's calls."""

    def __init__(self, settings: Settings, context: Context) -> None:
        self._token = token = settings.token.reveal()
        self._api = Api(context.http, settings.api_url, timeout=settings.timeout, bearer=token)
        self._number = f"/{settings.phone_number_id}"
        self._context = context

    async def describe_number(self, *fields: str) -> dict[str, Json]:
        params = {"fields": ",".join(("id", *fields))}
        return _result(await self._api.request("GET", self._number, params=params))

    async def post(self, body: dict[str, Json]) -> dict[str, Json]:
        path = f"{self._number}/messages"
        return _result(await self._api.request("POST", path, json=_PRODUCT | body))

    async def set_commands(self, commands: Mapping[str, str]) -> None:
        menu = [{"command_name": k, "command_description": v} for k, v in commands.items()]
        path = f"{self._number}/conversational_automation"
        _result(await self._api.request("POST", path, json={"commands": menu}))

    async def upload(self, file: File, media_type: str) -> str:
        """Return the id by which messages can carry it. Nobody sees an upload."""
        content = Upload(self._context.read(file), file.size, file.name, media_type)
        form = {**_PRODUCT, "type": media_type, "file": content}
        match _result(await self._api.request("POST", f"{self._number}/media", form=form)):
            case {"id": str(id)}:
                return id
        raise not_posted(f"WhatsApp gave no id for {file.name}")

    async def download(self, media_id: str) -> AsyncIterator[bytes]:
        """Its URL is asked for each time, since one lasts five minutes."""
        response = await self._api.request("GET", f"/{quote(media_id, safe='')}")
        if is_unseen_object(response.json_object().get("error")):
            raise not_posted("WhatsApp keeps a received file for 7 days", FailureKind.NOT_FOUND)
        headers = {"Authorization": f"Bearer {self._token}"}
        async for chunk in self._context.http.download(_result(response)["url"], headers=headers):
            yield chunk


def _result(response: Response) -> dict[str, Json]:
    body = response.json_object()
    if response.status != 200 or "error" in body:
        raise error_in_answer(response)
    if not body:
        raise PlatformError(FailureKind.UNKNOWN, "WhatsApp's answer cannot be read")
    return body
