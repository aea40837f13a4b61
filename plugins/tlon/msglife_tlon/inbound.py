"""Receiving: subscribe, fill the gap since the last run, then follow the stream.

A subscription replays nothing, so every start reads what has changed. Two kinds of cursor
are stored with the events: when the bot last heard anything, and for each conversation the
arrival time of its last message. The first is only a rough bound, because a channel's times
are its host's, and a host that was cut off delivers old ones late.
"""

import mimetypes
from collections.abc import Sequence
from urllib.parse import unquote

from msglife_core.sdk import (
    Context,
    Event,
    EventKind,
    Inbox,
    Json,
    Media,
    MediaKind,
    PlatformError,
    Sender,
)

from . import reading, threads
from .client import Ship
from .errors import PokeRefused, log
from .history import History
from .ids import is_club, is_dm, to_da, to_ms
from .outbound import Outbound
from .posts import Post, post_in_fact
from .settings import Settings
from .ships import SHIP
from .stream import CHANNELS, CHAT, INVITATIONS, open_stream

_HEARD_AT = "heard_at"
_CURSOR = "cursor:"
_OVERLAP_MS = 24 * 3_600_000
_BATCH = 200
_BOT_MOONS = "~pinser-botter-"


class Receiver:
    def __init__(
        self, ship: Ship, outbound: Outbound, settings: Settings, inbox: Inbox, context: Context
    ) -> None:
        self._ship = ship
        self._outbound = outbound
        self._history = History(ship)
        self._welcome = set(settings.accept_invites)
        self._inbox = inbox
        self._context = context
        self._clubs_seen: set[str] = set()

    async def run(self) -> None:
        # Subscribed first, so that nothing falls between the backfill and the stream.
        async with open_stream(self._ship, CHAT, CHANNELS, INVITATIONS) as stream:
            await self._accept_invitations()
            await self._backfill()
            while True:
                facts = [e.get("json") for e in await stream.read() if e["response"] == "diff"]
                self._inbox.alive()
                if any(map(self._is_invitation, facts)):
                    await self._accept_invitations()
                if posts := [post for fact in facts if (post := post_in_fact(fact))]:
                    newest = min(max(to_ms(post.time) for post in posts), self._now())
                    heard_at = max(newest, self._context.state[_HEARD_AT])
                    await self._journal(posts, {_HEARD_AT: heard_at}, edits=True)
                if facts:
                    await stream.acknowledge()

    async def _backfill(self) -> None:
        state, began = self._context.state, self._now()
        heard_at = state.get(_HEARD_AT) or int(self._inbox.serving_since * 1000)
        since = min(heard_at, began) - _OVERLAP_MS
        recent = [p for p in await self._history.changed_since(since) if p.time > to_da(since)]
        if _HEARD_AT not in state:
            history = [post for post in recent if post.time < to_da(heard_at)]
            await self._inbox.accept([], state=self._cursors(history) | {_HEARD_AT: heard_at})

        missed = [post for post in recent if post.time > self._cursor(post.conversation)]
        for start in range(0, len(missed), _BATCH):
            batch = missed[start : start + _BATCH]
            for post in batch:
                if post.author == self._ship.name:
                    await self._outbound.confirm(post)
            await self._journal(batch, {}, edits=False)
        spent = (key for key in state if key.startswith(_CURSOR) and int(state[key]) < to_da(since))
        await self._inbox.accept([], state=dict.fromkeys(spent) | {_HEARD_AT: began})

    async def _journal(self, posts: Sequence[Post], state: dict[str, Json], *, edits: bool) -> None:
        events = [event for post in posts if (event := to_event(post, self._ship.name, edits))]
        for event in events:
            # An answer to this reply can be close behind it, ahead of `after_commit`.
            if event.is_own and event.thread:
                now = self._context.clock.now()
                threads.record(self._context.state, event.conversation, event.thread, now)
        await self._inbox.accept(events, state=self._cursors(posts) | state)

    def _cursor(self, conversation: str) -> int:
        return int(self._context.state.get(_CURSOR + conversation, 0))

    def _cursors(self, posts: Sequence[Post]) -> dict[str, Json]:
        # As strings, because the numbers have 128 bits.
        return {
            _CURSOR + post.conversation: str(post.time)
            for post in sorted(posts, key=lambda post: post.time)
            if post.time > self._cursor(post.conversation)
        }

    def _now(self) -> int:
        return int(self._context.clock.now() * 1000)

    def _is_invitation(self, fact: Json) -> bool:
        match fact:
            case [_, *_]:
                return True
            case {"whom": str(club)} if is_club(club) and club not in self._clubs_seen:
                self._clubs_seen.add(club)
                return True
        return False

    async def _accept_invitations(self) -> None:
        if not self._welcome:
            return
        try:
            hosts = {ship: [ship] for ship in await self._ship.scry("/chat/dm/invited") or ()}
            for id, club in (await self._history.clubs()).items():
                if self._ship.name in club["hive"]:
                    hosts[id] = club["team"]
            for conversation, ships in hosts.items():
                if self._welcome & {"*", *ships}:
                    await self._outbound.accept_invitation(conversation)
        except (PlatformError, PokeRefused) as error:
            # The messages arrive all the same.
            log.warning("%s could not accept an invitation: %s", self._context.account, error)


def to_event(post: Post, ship: str, edits: bool) -> Event | None:
    """With `edits`, a revised post is an edit. Without, the bot is seeing it for the first time."""
    essay, is_own = post.essay, post.author == ship
    is_edit = edits and post.revision > 0
    if not essay or essay.get("kind") == "/chat/notice" or (is_own and is_edit):
        return None
    story, author, in_dm = essay.get("content"), essay["author"], is_dm(post.conversation)
    has_profile = isinstance(author, dict)
    # In a DM the other ship writes the author itself, but it cannot choose the conversation.
    sender = post.conversation if in_dm and not is_own else post.author
    return Event(
        id=f"{post.conversation}:{post.id}" + (f"#{post.revision}" if is_edit else ""),
        conversation=post.conversation,
        sender=Sender(
            sender,
            name=str(author.get("nickname") or sender) if has_profile else sender,
            is_bot=has_profile or sender.startswith(_BOT_MOONS),
        ),
        text=_without_salutation(reading.to_text(story), ship),
        kind=EventKind.EDIT if is_edit else EventKind.MESSAGE,
        message_id=str(post.id),
        thread=post.id.post if post.id.reply else None,
        is_group=not in_dm,
        is_own=is_own,
        media=tuple(_image(url) for url, _ in reading.images(story)),
        sent_at=to_ms(post.time) / 1000,
        raw=essay,
    )


def _without_salutation(text: str, ship: str) -> str:
    """So that `~bot /stop` reads as `/stop`."""
    if (first := SHIP.match(text)) and first[0] == ship:
        return text[first.end() :].lstrip(":,").lstrip() or text
    return text


def _image(url: str) -> Media:
    name = unquote(url.partition("?")[0]).replace("\\", "/").rpartition("/")[2]
    media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
    return Media(url, name=name, kind=MediaKind.PHOTO, media_type=media_type)
