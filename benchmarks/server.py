"""The least server that the Telegram plugin will talk to, so that the client is what is timed.

`/bot<token>/getUpdates` hands out as many messages as `/feed/<count>/<chats>` asked for, and
`/until/<count>` answers once that many messages have been sent to it, and `/count` says how
many have. `/replied` says how many were sent between the last feed and the text "A reply", or -1
until that comes. After `/throttle/<chat>`, that chat and all above it get a rate limit.
"""

import asyncio
import json
import math
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

TOKEN = "1:benchmark"
_BATCH = 100
_THROTTLED = {"ok": False, "error_code": 429, "parameters": {"retry_after": 3600}}
_CHAT = {"id": 1, "type": "private"}


class Platform:
    def __init__(self) -> None:
        self.messages = self.fed = 0
        self.unconfirmed = self.chats = 1
        self.throttled_from = math.inf
        self.messages_at_feed = 0
        self.calls_before_reply: int | None = None
        self.polls: list[Connection] = []
        self.watchers: dict[int, Connection] = {}

    def tell_watchers(self) -> None:
        for count in [count for count in self.watchers if count <= self.messages]:
            self.watchers.pop(count).answer(self.messages)

    def is_throttled(self, body: bytes) -> bool:
        return (
            self.throttled_from < math.inf
            and int(json.loads(body)["chat_id"]) >= self.throttled_from
        )

    def updates(self, offset: int) -> list[object]:
        self.unconfirmed = max(self.unconfirmed, offset)
        numbers = range(self.unconfirmed, self.fed + 1)[:_BATCH]
        return [self._update(number) for number in numbers]

    def _update(self, number: int) -> object:
        person = {"id": number % self.chats + 1, "first_name": "Person", "is_bot": False}
        chat = {"id": person["id"], "type": "private"}
        message = {"message_id": number, "date": int(time.time()), "chat": chat, "from": person}
        return {"update_id": number, "message": message | {"text": "How are you?"}}


class Connection(asyncio.Protocol):
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._head = b""
        self._path = b""
        self._unread = -1

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._unread < 0:
            self._head, is_whole, data = (self._head + data).partition(b"\r\n\r\n")
            if not is_whole:
                return
            self._path = self._head.split(b" ", 2)[1]
            self._unread = int(self._head.partition(b"Content-Length: ")[2].split(b"\r")[0] or 0)
            self._head = b""
        self._unread -= len(data)
        if not self._unread:
            self._unread = -1
            self._respond(data)

    def _respond(self, body: bytes) -> None:
        platform = self._platform
        match self._path.split(b"/")[1:]:
            case [_, b"getMe"]:
                self.answer({"id": 1, "is_bot": True, "username": "benchmark_bot"})
            case [_, b"getUpdates"]:
                asked = json.loads(body)
                if (updates := platform.updates(asked.get("offset") or 0)) or not asked.get(
                    "timeout"
                ):
                    self.answer(updates)
                else:
                    platform.polls.append(self)
            case [b"feed", count, chats]:
                platform.fed += int(count)
                platform.chats = int(chats)
                platform.messages_at_feed, platform.calls_before_reply = platform.messages, None
                while platform.polls:
                    platform.polls.pop().answer(platform.updates(0))
                self.answer(True)
            case [b"until", count]:
                platform.watchers[int(count)] = self
                platform.tell_watchers()
            case [b"count"]:
                self.answer(platform.messages)
            case [b"replied"]:
                self.answer(
                    -1 if platform.calls_before_reply is None else platform.calls_before_reply
                )
            case [b"throttle", chat]:
                platform.throttled_from = int(chat)
                self.answer(True)
            case [_, b"sendMessage"] if platform.is_throttled(body):
                self._write(_THROTTLED)
            case [_, b"deleteWebhook" | b"sendChatAction"]:
                self.answer(True)
            case _:
                if b'"A reply' in body:
                    platform.calls_before_reply = platform.messages - platform.messages_at_feed
                platform.messages += 1
                platform.tell_watchers()
                self.answer({"message_id": platform.messages, "date": 1, "chat": _CHAT})

    def answer(self, result: object) -> None:
        self._write({"ok": True, "result": result})

    def _write(self, answer: object) -> None:
        body = json.dumps(answer).encode()
        head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
        self._transport.write(head % len(body) + body)


@contextmanager
def running() -> Iterator[str]:
    """Start it in a process of its own, and give its URL."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def tell(url: str, *words: object) -> int:
    with urllib.request.urlopen("/".join([url, *map(str, words)]), timeout=300) as response:
        return int(json.load(response)["result"])


def account(url: str) -> dict[str, object]:
    return {"plugin": "telegram", "token": TOKEN, "api_url": url, "pace": False, "allow_from": "*"}


async def _serve() -> None:
    platform = Platform()
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(platform), "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve())
