"""A user of the test server. It shares no code with the channel, and bypasses the proxy."""

from __future__ import annotations

import hmac
import secrets
from typing import TYPE_CHECKING, Any, Self

import aiohttp

from msglife_core.sdk import Json

from ._synapse import Synapse

if TYPE_CHECKING:
    from ._nio import NioDevice

_REGISTER = "/_synapse/admin/v1/register"
_PASSWORD = "only on loopback"


class User:
    """An account on the server, and what a person does with one."""

    id = ""
    token = ""
    device = ""
    nio: NioDevice | None = None
    """Their encrypting client, if they have one."""

    def __init__(self, http: aiohttp.ClientSession) -> None:
        self._http = http

    async def register(self, server: Synapse, name: str, *, admin: bool = False) -> Self:
        username = f"{name.lower()}-{secrets.token_hex(4)}"
        nonce = (await self.call("GET", _REGISTER))["nonce"]
        signed = "\0".join((nonce, username, _PASSWORD, "admin" if admin else "notadmin"))
        form = {
            "nonce": nonce,
            "username": username,
            "displayname": name,
            "password": _PASSWORD,
            "admin": admin,
            "mac": hmac.new(
                server.registration_secret.encode(), signed.encode(), "sha1"
            ).hexdigest(),
        }
        self._adopt(await self.call("POST", _REGISTER, form))
        return self

    async def log_in_again(self) -> None:
        """Log out, and in again under the same device id."""
        await self.call("POST", "logout", {})
        await self.log_in(self.id, self.device)

    async def log_in(self, id: str, device: str | None = None) -> Self:
        """As a new device, unless one is named."""
        self.token = ""
        form = {
            "type": "m.login.password",
            "identifier": {"type": "m.id.user", "user": id},
            "password": _PASSWORD,
            **({"device_id": device} if device else {}),
        }
        self._adopt(await self.call("POST", "login", form))
        return self

    async def call(self, method: str, path: str, body: Json = None, **query: Any) -> Json:
        """A relative `path` is in the client API. Bytes go, and anything but JSON comes, raw."""
        async with self._http.request(
            method,
            path if path.startswith("/") else f"/_matrix/client/v3/{path}",
            params=query,
            headers={"Authorization": f"Bearer {self.token}"} if self.token else {},
            data=body if isinstance(body, bytes) else None,
            json=None if isinstance(body, bytes) else body,
        ) as response:
            if response.status != 200:
                raise RuntimeError(f"{method} {path}: {response.status} {await response.text()}")
            return await (response.read() if "/download/" in path else response.json())

    async def post(self, room: str, content: Json, type: str = "m.room.message") -> str:
        """As their client would, which encrypts it if it can and the room asks for that."""
        if self.nio:
            return await self.nio.post(room, content, type)
        return await self.post_as_it_is(room, content, type)

    async def post_as_it_is(self, room: str, content: Json, type: str = "m.room.message") -> str:
        path = f"rooms/{room}/send/{type}/{secrets.token_hex(8)}"
        return str((await self.call("PUT", path, content))["event_id"])

    async def write(self, room: str, text: str, extra: Json = None) -> str:
        return await self.post(room, {"msgtype": "m.text", "body": text, **(extra or {})})

    async def upload(self, content: bytes) -> Json:
        """The keys of a message that say where its file is. A client that can encrypts it."""
        content, file = self.nio.encrypt_file(content) if self.nio else (content, None)
        url = (await self.call("POST", "/_matrix/media/v3/upload", content))["content_uri"]
        return {"file": {**file, "url": url}} if file else {"url": url}

    async def download(self, message: Json) -> bytes:
        file = message.get("file", message)
        path = f"/_matrix/client/v1/media/download/{file['url'].removeprefix('mxc://')}"
        content: bytes = await self.call("GET", path)
        return self.nio.decrypt_file(content, file) if self.nio and "file" in message else content

    async def redact(self, room: str, event_id: str) -> None:
        await self.call("PUT", f"rooms/{room}/redact/{event_id}/{secrets.token_hex(8)}", {})

    async def create_room(self, **options: Json) -> str:
        room = await self.call("POST", "createRoom", {"preset": "public_chat", **options})
        return str(room["room_id"])

    async def join(self, room: str) -> None:
        await self.call("POST", f"join/{room}", {})

    def _adopt(self, login: Json) -> None:
        self.id, self.token, self.device = (
            login["user_id"],
            login["access_token"],
            login["device_id"],
        )
