"""The routes that the bot's channel calls."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header
from pydantic import BaseModel

from msglife_core.sdk import same_secret

from ..problems import Refusal
from .bot_process import BotProcess
from .chats import BOT, NOTICE, Button, Chats, Message, Update
from .files import Uploads

_LONGEST_POLL = 1


class Place(BaseModel):
    """A chat's main line, or one of its threads."""

    chat: str
    thread: str | None


class Target(BaseModel):
    """A message that is already there."""

    chat: str
    id: str


class Content(BaseModel):
    """What an edit replaces."""

    body: list[Any]
    buttons: list[list[Button]]
    is_draft: bool


class Post(Place, Content):
    """A new message."""

    nonce: str
    reply_to: str | None
    files: list[str]


class Edit(Target, Content):
    """New content for a message."""


class Reaction(Target):
    """An emoji for a message."""

    emoji: str


class Toast(Place):
    """The answer to a click."""

    person: str
    text: str


def routes(chats: Chats, uploads: Uploads, bot: BotProcess, token: str) -> APIRouter:
    async def admit(authorization: Annotated[str, Header()] = "") -> None:
        if not same_secret(authorization, f"Bearer {token}"):
            raise Refusal(401, "Only the playground's own bot may do this.", "Authorization")

    def own(target: Target) -> Message:
        message = chats.find(target.chat, target.id)
        if message.sender != BOT:
            raise Refusal(403, f"Message {target.id} is not the bot's own.", "id")
        return message

    router = APIRouter(prefix="/bot", dependencies=[Depends(admit)])
    router.add_api_route("/files", uploads.save, methods=["POST"])
    router.add_api_route("/files/{id}", uploads.serve)

    @router.post("/updates")
    async def updates(after: int) -> list[Update]:
        bot.note_connected()
        await chats.wait_until(lambda: chats.updates[after:], _LONGEST_POLL)
        return chats.updates[after:]

    @router.post("/post")
    async def post(given: Post) -> Message:
        fields = {**dict(given), "sender": BOT, "files": uploads.find(given.files)}
        return chats.add(Message.model_validate(fields), given.nonce)

    @router.post("/edit")
    async def edit(given: Edit) -> None:
        message = own(given)
        message.body, message.buttons, message.is_draft = given.body, given.buttons, given.is_draft
        chats.note_written(message)

    @router.post("/delete")
    async def delete(given: Target) -> None:
        message = own(given)
        del chats.messages[message.chat][message.id]
        chats.note_change()

    @router.post("/react")
    async def react(given: Reaction) -> None:
        message = chats.find(given.chat, given.id)
        message.reactions = list(dict.fromkeys([*message.reactions, given.emoji]))
        chats.note_change()

    @router.post("/typing")
    async def typing(given: Place) -> None:
        chats.note_typing(given.chat, given.thread)

    @router.post("/toast")
    async def toast(given: Toast) -> None:
        body = [f"Only {given.person} sees: {given.text}"]
        chats.add(Message(chat=given.chat, thread=given.thread, sender=NOTICE, body=body))

    return router
