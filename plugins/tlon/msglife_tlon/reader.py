"""What people did, as the events that a handler gets."""

import secrets
from collections.abc import Callable, Iterable
from itertools import islice

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Json, Sender, words

from . import stories
from .attachments import media_in, notes_in
from .client import Ship
from .ids import MessageId, is_club, is_dm, is_gallery_or_notebook, to_ms
from .posts import Post
from .reactions import Reaction
from .references import References, reference_in

ANSWERS_BOT = "answers-bot"
"""A key that `Event.raw` gains if the message quotes the bot's, or is in a thread under it."""

_NOTICE = "/chat/notice"
_BOT_MOONS = "~pinser-botter-"
# Each costs requests to the ship, before `allow_from` has seen the sender.
_MOST_CITES = 5


class Reader:
    """Reads one batch of messages. `is_open` knows the group DMs that are not accepted."""

    def __init__(self, ship: Ship, batch: Iterable[Post], is_open: Callable[[str], bool]) -> None:
        self._us = ship.name
        self._references = References(ship, batch)
        self._is_open = is_open

    async def event(self, post: Post, essay: Json, *, is_edit: bool) -> Event:
        is_own = post.author == self._us
        event = Event(
            id=f"{post.conversation}:{post.id}" + (f"#{post.revision}" if post.revision else ""),
            conversation=post.conversation,
            sender=Sender(post.author) if is_own else self._sender(post, essay["author"]),
            kind=EventKind.EDIT if is_edit else EventKind.MESSAGE,
            message_id=str(post.id),
            thread=post.id.post if post.id.reply else None,
            is_group=not is_dm(post.conversation),
            is_own=is_own,
            sent_at=to_ms(post.time) / 1000,
            raw=essay,
        )
        if is_own and is_club(post.conversation) and (ship := _who_joined(essay)):
            return self._joining(event, ship)
        if essay.get("kind") == _NOTICE or is_gallery_or_notebook(post.conversation):
            return evolve(event, kind=EventKind.OTHER, text=str(essay.get("kind") or "comment"))
        text = words.without_mention(_words_of(essay), self._us)
        event = evolve(event, text=text, media=tuple(media_in(essay)))
        return event if is_own else await self._with_references(event)

    def deletion(self, post: Post) -> Event:
        return Event(
            id=f"{post.conversation}:{post.id}#deleted",
            conversation=post.conversation,
            sender=self._sender(post, post.author),
            kind=EventKind.DELETED,
            message_id=str(post.id),
            thread=post.id.post if post.id.reply else None,
            is_group=not is_dm(post.conversation),
        )

    def reaction(self, reaction: Reaction) -> Event:
        conversation, id = reaction.conversation, reaction.message
        ship, as_bot, _ = reaction.author.partition("/")
        sender = self._person(conversation, ship, not is_club(conversation))
        return Event(
            id=_one_off_id(),
            conversation=conversation,
            sender=evolve(sender, is_bot=sender.is_bot or bool(as_bot)),
            kind=EventKind.REACTION,
            text=reaction.emoji,
            message_id=str(id),
            thread=id.post if id.reply else None,
            is_group=not is_dm(conversation),
            is_own=ship == self._us,
            is_removal=reaction.is_removal,
            raw={"author": reaction.author, "react": reaction.emoji},
        )

    def own_membership(self, fact: Json) -> Event | None:
        """The ship's joining or leaving a channel. Nothing says who brought that about."""
        match fact:
            case {"nest": str(nest), "response": ({"join": _} | {"leave": _}) as change}:
                return Event(
                    id=_one_off_id(),
                    conversation=nest,
                    sender=Sender(self._us, is_verified=False),
                    kind=EventKind.MEMBERSHIP,
                    is_group=True,
                    is_removal="leave" in change,
                    raw=fact,
                )
        return None

    def _joining(self, notice: Event, ship: str) -> Event:
        sender = self._person(notice.conversation, ship, is_vouched_for=False)
        member = None if ship == self._us else Sender(ship, ship, is_verified=False)
        return evolve(notice, kind=EventKind.MEMBERSHIP, sender=sender, member=member, is_own=False)

    def _sender(self, post: Post, author: Json) -> Sender:
        sender = self._person(post.conversation, post.author, _is_vouched_for(post))
        if isinstance(author, dict):
            return evolve(sender, name=str(author.get("nickname") or sender.id), is_bot=True)
        return sender

    def _person(self, conversation: str, ship: str, is_vouched_for: bool) -> Sender:
        # Outside channels the other ship writes the author itself, and could name anybody.
        if is_dm(conversation) or self._is_open(conversation):
            ship, is_vouched_for = conversation, True
        return Sender(ship, ship, ship.startswith(_BOT_MOONS), is_vouched_for)

    async def _with_references(self, event: Event) -> Event:
        """Add the words of the message that it answers, and of any others that it cites."""
        answered, pieces = None, [event.text]
        cites = stories.cites(event.raw.get("content"))
        for cite in islice(cites, _MOST_CITES):
            cited = await self._cited(cite, event)
            if cited is None:
                pieces.append(_describe(cite))
            elif cited.conversation != event.conversation:
                pieces.append(words.forward(_summary(cited), cited.author))
            elif answered:
                pieces.append(words.quote(_summary(cited), cited.author))
            else:
                answered = cited
        if next(cites, None):
            pieces.append(words.unsupported("more references"))
        text = words.join(*pieces)

        parent = None
        if event.thread and (text or event.media or answered):
            parent = await self._references.find(event.conversation, MessageId(event.thread))
        answers_bot = any(post and post.author == self._us for post in (answered, parent))
        answered = answered or parent
        return evolve(
            event,
            text=text,
            reply_to=str(answered.id) if answered else event.thread,
            quoted=_summary(answered) if answered else "",
            raw={**event.raw, ANSWERS_BOT: True} if answers_bot else event.raw,
        )

    async def _cited(self, cite: Json, event: Event) -> Post | None:
        reference = reference_in(cite)
        if reference and reference.nest == event.conversation:
            return await self._references.find(reference.nest, reference.id)
        if reference and event.sender.is_verified and not is_club(event.sender.id):
            return await self._references.find_for(event.sender.id, reference)
        return None


def _one_off_id() -> str:
    """For what no ship replays, or what is found by comparing with the stored state."""
    return secrets.token_hex(16)


def _who_joined(essay: Json) -> str | None:
    """The bot's own ship writes this notice when somebody accepts an invitation."""
    match essay:
        case {"kind": kind, "content": [{"inline": [{"ship": str(ship)}, " joined the chat"]}]}:
            return ship if kind == _NOTICE else None
    return None


def _is_vouched_for(post: Post) -> bool:
    """A channel's host checks each author, except the one that an edit gives to a reply."""
    return not is_club(post.conversation) and not (post.id.reply and post.revision)


def _words_of(essay: Json) -> str:
    return words.join(stories.to_text(essay.get("content")), *dict.fromkeys(notes_in(essay)))


def _summary(post: Post) -> str:
    """A message that another points to. Its files are named, and not attached."""
    essay = post.essay or {}
    return words.join(
        _words_of(essay),
        *(words.note(media.kind.capitalize(), media.name) for media in media_in(essay)),
        *map(_describe, stories.cites(essay.get("content"))),
    )


def _describe(cite: Json) -> str:
    match cite:
        case {"group": str(flag)}:
            return words.note("Group", flag)
        case {"desk": {"flag": str(flag)}}:
            return words.note("App", flag)
        case {"chan": {"nest": str(nest)}}:
            return words.unsupported(f"post in {nest}")
        case {"bait": _}:
            return words.unsupported("post in an old group")
    return words.unsupported("reference")
