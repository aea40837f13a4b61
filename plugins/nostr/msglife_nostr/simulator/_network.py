"""The view that tests have of the relays and their people."""

import mimetypes
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from typing import Any

import anyio
from anyio.abc import TaskStatus
from nostr_sdk import Keys  # type: ignore[import-untyped]

from msglife_core.sdk import Clock, Json, Operation
from msglife_core.sdk.http import Http
from msglife_core.sdk.simulator import ChatMessage, Fault, Injection, Simulator

from ..addresses import to_npub
from ..events import Kind, Rumor, tag_values
from ._blossom import BlossomServer
from ._person import Person
from ._relay import ProxiedRelay

_POLL = 1068


class NostrSimulator(Simulator):
    """Faults strike the wraps that the bot sends to people, once for each relay.

    Args:
        relays: How many the bot has.
        options: For each of them, as `ProxiedRelay` takes them.
    """

    # No relay can know that a person does not exist.
    supported_faults = frozenset(Fault) - {Fault.NOT_FOUND}
    always_given = frozenset({"message_id", "sent_at", "raw", "size", "media_id", "is_verified"})

    def __init__(self, clock: Clock | None = None, *, relays: int = 1, **options: Any) -> None:
        super().__init__(clock)
        self.keys = Keys.generate()
        self.pubkey: str = self.keys.public_key().to_hex()
        self.relays: list[ProxiedRelay] = []
        self.people: dict[str, Person] = {}
        self.blossom = BlossomServer()
        self._reactions: dict[tuple[str, str], str] = {}
        self._relay_count = relays
        self._options = options

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        async with aclosing(Http()) as self._http, self.blossom.running():
            self.relays = [await self.new_relay(**self._options) for _ in range(self._relay_count)]
            yield

    def account(self) -> dict[str, Any]:
        return {
            "plugin": "nostr",
            "secret_key": self.keys.secret_key().to_bech32(),
            "relays": [relay.url for relay in self.relays],
            "blossom_servers": [self.blossom.url],
        }

    async def new_relay(self, **options: Any) -> ProxiedRelay:
        """Start one. The bot follows a list there only with `allow_private_relays`."""
        relay = ProxiedRelay(self, self._draw, **options)

        async def run(task_status: TaskStatus[None]) -> None:
            async with relay.running():
                task_status.started()
                await anyio.sleep_forever()

        await self.tasks.start(run)
        return relay

    async def new_person(
        self, relays: Sequence[ProxiedRelay] | None = None, *, listed: bool = True
    ) -> Person:
        """Somebody who receives on `relays`, by default the bot's, and says so on the bot's."""
        person = Person(self, self._http, self.pubkey, self.blossom)
        self.people[person.npub] = person
        relays = self.relays if relays is None else relays
        for relay in relays:
            await person.receive_on(relay)
        if listed:
            await person.list_relays([relay.url for relay in relays], on=self.relays)
        return person

    async def new_conversation(self) -> str:
        return (await self.new_person()).npub

    async def new_direct(self) -> str:
        return await self.new_conversation()

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        person = self.people[message.conversation]
        said = await person.send(person.write(text, [["e", message.id]]), on=self.relays)
        said.reply_to = message.id
        return said

    async def say(self, conversation: str, text: str, *, thread: str | None = None) -> ChatMessage:
        person = self.people[conversation]
        return await person.send(person.write(text), on=self.relays)

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        """Nostr has no albums or captions."""
        (name, content), *others = files.items()
        if others:
            raise NotImplementedError
        person = self.people[conversation]
        file = person.attach(content, mimetypes.guess_type(name)[0] or "")
        return [await person.send(file, on=self.relays)]

    async def unsend(self, message: ChatMessage) -> None:
        await self._signal(message.conversation, Kind.DELETION, "", message.id)
        message.deleted = True

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False
    ) -> None:
        npub, key = message.conversation, (message.id, emoji)
        if remove:
            await self._signal(npub, Kind.DELETION, "", self._reactions.pop(key))
        else:
            self._reactions[key] = (await self._signal(npub, Kind.REACTION, emoji, message.id)).id

    async def do_something_else(self, conversation: str) -> None:
        await self._signal(conversation, _POLL, "Tea?")

    async def _signal(self, npub: str, kind: int, content: str, *targets: str) -> Rumor:
        """Have the person send what shows as no message."""
        person = self.people[npub]
        rumor = person.write(content, [["e", id] for id in targets], kind=kind)
        await person.publish(person.wrap(rumor), on=self.relays)
        return rumor

    def _draw(self, event: Json) -> Injection | None:
        if event["kind"] != Kind.GIFT_WRAP:
            return None
        person = self.people.get(to_npub(tag_values(event["tags"], "p")[0]))
        if person is None:
            return None
        is_deletion = person.signer.unwrap(event).kind == Kind.DELETION
        return self.faults.draw(Operation.DELETE if is_deletion else Operation.SEND, person.npub)
