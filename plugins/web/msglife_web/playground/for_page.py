"""The routes that the page calls."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import AfterValidator, BaseModel, Field

from ..api.trace import Trace
from ..problems import Refusal
from ..routing import TheOperator
from .bot_process import ACCOUNT, BotProcess, State
from .chats import (
    CHAT_NAME,
    LONGEST_TEXT,
    MOST_FILES,
    NOTICE,
    PEOPLE,
    Chats,
    Message,
    StoredFile,
    Update,
)
from .files import Uploads

# The trace is the bot's to write, so the page asks again even if the chat has not changed.
_LONGEST_POLL = 0.5
_MESSAGES_SHOWN = 200
_ROWS_TRACED = 30


def _known_person(id: str) -> str:
    if id not in PEOPLE:
        raise ValueError(f"the people are {', '.join(PEOPLE)}")
    return id


ChatName = Annotated[str, Field(pattern=f"^{CHAT_NAME}$")]
Person = Annotated[str, AfterValidator(_known_person)]
Id = Annotated[str, Field(max_length=100)]


class Place(BaseModel):
    """Where the person is."""

    chat: ChatName
    thread: Id | None = None


class Saying(Place):
    """A person's message."""

    person: Person
    text: str = Field(max_length=LONGEST_TEXT)
    files: list[Id] = Field(default=[], max_length=MOST_FILES)


class Click(BaseModel):
    """A person's click on one of a message's buttons."""

    chat: ChatName
    id: Id
    person: Person
    value: str = Field(max_length=LONGEST_TEXT)


class View(BaseModel):
    """All that the page shows of one chat."""

    version: int
    handler: str
    state: State
    pid: int | None
    people: dict[str, str]
    latest: dict[str, str | None]
    """For each chat, the id of its last message."""
    messages: list[Message]
    typing: list[str | None]
    trace: Trace


def routes(chats: Chats, uploads: Uploads, bot: BotProcess, handler: str) -> APIRouter:
    router = APIRouter()
    router.add_api_route("/files/{id}", uploads.serve)

    @router.get("/view")
    async def view(operator: TheOperator, chat: ChatName, seen: int = -1) -> View:
        await chats.wait_until(lambda: chats.version != seen, _LONGEST_POLL)
        trace = await operator.trace(f"{ACCOUNT}:{chat}", limit=_ROWS_TRACED)
        return View(
            version=chats.version,
            handler=handler,
            state=bot.state,
            pid=bot.pid,
            people=PEOPLE,
            latest={name: next(reversed(said), None) for name, said in chats.messages.items()},
            messages=[*chats.messages.get(chat, {}).values()][-_MESSAGES_SHOWN:],
            typing=chats.typing_in(chat),
            trace=Trace.model_validate(trace),
        )

    @router.post("/files")
    async def upload(request: Request, name: Annotated[str, Query(max_length=255)]) -> StoredFile:
        return await uploads.save(request, name)

    @router.post("/say")
    async def say(given: Saying) -> Message:
        files = uploads.find(given.files)
        if not (given.text.strip() or files):
            raise Refusal(422, "A message needs some text, or a file.", "text")
        message = chats.add(
            Message(
                chat=given.chat,
                thread=given.thread,
                sender=given.person,
                body=[given.text],
                files=files,
            )
        )
        update = {**dict(given), "kind": "message", "message": message.id, "files": files}
        chats.tell_bot(Update.model_validate(update))
        return message

    @router.post("/click")
    async def click(given: Click) -> None:
        message = chats.find(given.chat, given.id)
        if not any(b.value == given.value and not b.url for row in message.buttons for b in row):
            raise Refusal(409, "That button is no longer there.", "value")
        chats.tell_bot(
            Update(
                kind="click",
                chat=given.chat,
                thread=message.thread,
                message=message.id,
                person=given.person,
                text=given.value,
            )
        )

    @router.post("/crash")
    async def crash(given: Place) -> None:
        if not bot.kill():
            raise Refusal(409, "The bot is not running.")
        body = [f"The bot's process {bot.pid} was killed."]
        chats.add(Message(chat=given.chat, thread=given.thread, sender=NOTICE, body=body))

    @router.post("/start")
    async def start() -> None:
        bot.start()

    return router
