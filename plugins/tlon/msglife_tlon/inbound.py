"""Receiving: subscribe, fill the gap since the last run, then follow the stream.

A subscription replays nothing, so every start reads what has changed. Two kinds of cursor
are stored with the events: when the bot last heard anything, and for each conversation the
arrival time of its last message. The first is only a rough bound, because a channel's times
are its host's, and a host that was cut off delivers old ones late.
So a channel with news is read from its own cursor, however old.
"""

from collections.abc import Sequence

from msglife_core.sdk import Context, Event, Inbox, Json, read_events, reading

from . import threads
from .client import Ship
from .cursors import Cursors
from .history import History
from .ids import to_da, to_ms
from .invitations import Invitations
from .outbound import Outbound
from .posts import Post, posts_in_facts
from .reactions import Reactions
from .reader import Reader
from .settings import Settings
from .stream import CHANNELS, CHAT, INVITATIONS, open_stream

_HEARD_AT = "heard_at"
_OVERLAP_MS = 24 * 3_600_000
# The journal knows an event again for 30 days.
_SURELY_REMEMBERED_MS = 29 * 24 * 3_600_000
_BATCH = 200


class Receiver:
    """Journals what is said, and keeps the cursors that say how far it got."""

    def __init__(
        self, ship: Ship, outbound: Outbound, settings: Settings, inbox: Inbox, context: Context
    ) -> None:
        self._ship = ship
        self._outbound = outbound
        self._history = History(ship)
        self._invitations = Invitations(ship, outbound, settings.accept_invites)
        self._cursors = Cursors(context.state)
        self._inbox = inbox
        self._context = context

    async def run(self) -> None:
        # Subscribed first, so that nothing falls between the backfill and the stream.
        async with open_stream(self._ship, CHAT, CHANNELS, INVITATIONS) as stream:
            await self._backfill()
            while True:
                facts = [e.get("json") for e in await stream.read() if e["response"] == "diff"]
                if any(map(self._invitations.may_change_with, facts)):
                    await self._invitations.review()
                unreadable: list[Event] = []
                posts = posts_in_facts(facts, unreadable)
                reader = self._reader()
                await self._inbox.accept([*unreadable, *read_events(reader.own_membership, facts)])
                if posts:
                    newest = min(max(to_ms(post.time) for post in posts), self._now())
                    heard_at = max(newest, self._context.state[_HEARD_AT])
                    await self._journal(posts, {_HEARD_AT: heard_at}, edits=True)
                if facts:
                    await self._journal_reactions(facts, ())
                    await stream.acknowledge()

    async def _backfill(self) -> None:
        state, cursors, began = self._context.state, self._cursors, self._now()
        first_start = int(self._inbox.serving_since * 1000)
        heard_at = state.get(_HEARD_AT) or first_start
        since = min(heard_at, began) - _OVERLAP_MS
        channels = await self._history.channels()
        await self._inbox.accept([], state=cursors.following(channels, to_da(since)))
        unreadable: list[Event] = []
        changed = await self._history.changed_since(since, cursors.of, unreadable)
        await self._invitations.review()
        if _HEARD_AT not in state:
            history = [post for post in changed if post.time < to_da(heard_at)]
            await self._inbox.accept([], state=cursors.passing(history) | {_HEARD_AT: heard_at})

        def is_missed(post: Post) -> bool:
            # A thread comes whole, and a conversation that is new has no cursor.
            start = 0 if post.conversation in channels else to_da(since)
            return post.time > max(cursors.of(post.conversation), start)

        # Nothing dates an edit. The journal skips those that it has seen, which for a message
        # that it still knows are all but the ones that were missed.
        known_from = to_da(max(first_start, began - _SURELY_REMEMBERED_MS))
        revised = [
            post
            for post in changed
            if (post.revision or not post.essay) and post.time >= known_from and not is_missed(post)
        ]
        for posts, edits in ((revised, True), ([*filter(is_missed, changed)], False)):
            for start in range(0, len(posts), _BATCH):
                await self._journal(posts[start : start + _BATCH], {}, edits=edits)
        await self._journal_reactions((), [post for post in changed if post.essay])
        await self._inbox.accept(unreadable, state={_HEARD_AT: began})

    async def _journal(self, posts: Sequence[Post], state: dict[str, Json], *, edits: bool) -> None:
        """Without `edits`, a revised post is one that the bot is seeing for the first time."""
        reader = self._reader(posts)
        events: list[Event] = []
        for post in posts:
            is_own, is_edit = post.author == self._ship.name, edits and post.revision > 0
            with reading(post.essay or str(post.id), events):
                if not post.essay:
                    events += () if is_own else [reader.deletion(post)]
                    continue
                if is_own:
                    await self._note_own(post)
                if not (is_own and is_edit):
                    events.append(await reader.event(post, post.essay, is_edit=is_edit))
        await self._inbox.accept(events, state=self._cursors.passing(posts) | state)

    async def _journal_reactions(self, facts: Sequence[Json], posts: Sequence[Post]) -> None:
        state, now = self._context.state, self._context.clock.now()
        reactions = Reactions(state, self._ship.name, self._inbox.serving_since, now)
        reader = self._reader()
        events = read_events(lambda fact: map(reader.reaction, reactions.in_fact(fact)), facts)
        for post in posts:
            with reading(post.reacts, events):
                found = reactions.on(post.conversation, post.id, post.time, post.reacts)
                events += map(reader.reaction, found)
        if (changes := reactions.changes()) or events:
            await self._inbox.accept(events, state=changes)

    async def _note_own(self, post: Post) -> None:
        await self._outbound.confirm(post)
        # An answer to a reply that is still in doubt would come before its `after_commit`.
        if post.id.reply:
            now = self._context.clock.now()
            threads.record(self._context.state, post.conversation, post.id.post, now)

    def _reader(self, batch: Sequence[Post] = ()) -> Reader:
        return Reader(self._ship, batch, self._invitations.is_open)

    def _now(self) -> int:
        return int(self._context.clock.now() * 1000)
