"""The channel by which the bot's process talks to the playground."""

import math
import re
from collections.abc import AsyncIterator, Sequence
from typing import Any

from attrs import asdict, frozen

from msglife_core.sdk import (
    HTTP_REFUSALS,
    AckPolicy,
    AddressError,
    Call,
    Capability,
    Context,
    Event,
    File,
    Inbox,
    Media,
    MediaKind,
    Node,
    PlatformError,
    Posted,
    Prepared,
    Profile,
    RichText,
    Secret,
    Sender,
    Sent,
    before_posting,
    classify,
    hookimpl,
    words,
)
from msglife_core.sdk.http import Api, Upload

from .. import limits
from .chats import BOT_MENTION, CHAT_NAME, DIRECT, LONGEST_TEXT, MOST_FILES, PEOPLE

_TIMEOUT = 30


@frozen
class Settings:
    """Where the playground is."""

    url: str
    token: Secret


class PlaygroundChannel:
    """A platform as they should be: a repeated call never posts twice."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @hookimpl
    def profile(self) -> Profile:
        return Profile(
            capabilities=(
                *(Capability.TEXT, Capability.MEDIA, Capability.BUTTONS),
                *(Capability.REPLY_TO, Capability.THREAD),
            ),
            fallbacks=(Capability.POLL, Capability.NATIVE_QUOTE, Capability.SILENT),
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            max_attachment_bytes=limits.UPLOAD_BYTES,
            captions=True,
            buttons_on_albums=True,
            lands_within=0,
            preview_interval=0.1,
            typing_interval=2,
            is_local=True,
        )

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        if not re.fullmatch(CHAT_NAME, conversation):
            raise AddressError(f"{conversation!r} is not a chat's name, such as direct or group.")
        return conversation

    @hookimpl
    def encode(self, text: RichText) -> list[Any]:
        return [_plain(node) for node in text.tree()]

    @hookimpl
    def fits(self, text: RichText) -> bool:
        return len(text.text) <= LONGEST_TEXT

    @hookimpl
    def fits_album(self, files: Sequence[File]) -> bool:
        return len(files) <= MOST_FILES

    @hookimpl
    def prepare(self, call: Call) -> Prepared:
        return Prepared(nonce=call.id, repeat_safe_for=math.inf)

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        part, files = call.part, []
        with before_posting():
            for file in part.files:
                upload = Upload(context.read(file), file.size, file.name, file.media_type)
                named = {"name": file.name}
                files.append((await self._call(context, "/files", data=upload, params=named))["id"])
        place = {"chat": call.conversation, "thread": part.thread, "reply_to": part.reply_to}
        post = {**place, **_content(call), "nonce": call.id, "files": files}
        return Sent((await self._call(context, "/post", json=post))["id"])

    @hookimpl
    async def edit(self, call: Call, context: Context) -> None:
        await self._call(context, "/edit", json={**_target(call), **_content(call)})

    @hookimpl
    async def delete(self, call: Call, context: Context) -> None:
        await self._call(context, "/delete", json=_target(call))

    @hookimpl
    async def react(self, call: Call, context: Context) -> None:
        await self._call(context, "/react", json={**_target(call), "emoji": call.part.emoji})

    @hookimpl
    async def typing(self, conversation: str, thread: str | None, context: Context) -> None:
        await self._call(context, "/typing", json={"chat": conversation, "thread": thread})

    @hookimpl
    async def toast(self, event: Event, text: str, context: Context) -> None:
        if text:
            toast = {"chat": event.conversation, "thread": event.thread, "text": text}
            await self._call(context, "/toast", json={**toast, "person": event.sender.name})

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        while True:
            seen = context.state.get("seen", 0)
            try:
                updates = await self._call(context, "/updates", params={"after": seen})
            except PlatformError as error:
                # Nothing listens: the playground was killed, and its bot must not outlive it.
                if error.failure.posted is Posted.NO:
                    return
                raise
            cursor = {"seen": seen + len(updates)} if updates else None
            await inbox.accept([_event(update) for update in updates], state=cursor)

    @hookimpl
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        return self._api(context).download(f"/files/{media.ref}")

    @hookimpl
    def is_addressed(self, event: Event) -> bool:
        return bool(re.search(rf"{BOT_MENTION}\b", event.raw["text"], re.IGNORECASE))

    def _api(self, context: Context) -> Api:
        url, token = self._settings.url, self._settings.token.reveal()
        return Api(context.http, f"{url}/bot", timeout=_TIMEOUT, bearer=token)

    async def _call(self, context: Context, path: str, **request: Any) -> Any:
        response = await self._api(context).request("POST", path, **request)
        if response.status != 200:
            status = 400 if response.status == 422 else response.status
            detail = response.json_object().get("detail", f"HTTP {status}")
            raise classify(HTTP_REFUSALS, status, detail=detail)
        return response.json()


def _plain(node: Node | str) -> Any:
    if isinstance(node, str):
        return node
    return {"style": node.style, "value": node.value, "children": [*map(_plain, node.children)]}


def _content(call: Call) -> dict[str, Any]:
    buttons = [[asdict(button) for button in row] for row in call.part.buttons]
    return {"body": call.body, "buttons": buttons, "is_draft": call.is_preview}


def _target(call: Call) -> dict[str, Any]:
    return {"chat": call.conversation, "id": call.part.target}


def _event(update: dict[str, Any]) -> Event:
    text, is_click = update["text"], update["kind"] == "click"
    return Event(
        id=update["id"],
        conversation=update["chat"],
        sender=Sender(update["person"], PEOPLE[update["person"]]),
        kind=update["kind"],
        text=text if is_click else words.without_mention(text, BOT_MENTION),
        message_id=update["message"],
        thread=update["thread"],
        is_group=update["chat"] != DIRECT,
        media=tuple(
            Media(
                file["id"],
                file["name"],
                MediaKind.of(file["media_type"]),
                file["media_type"],
                file["size"],
                file["id"],
            )
            for file in update["files"]
        ),
        raw=update,
    )
