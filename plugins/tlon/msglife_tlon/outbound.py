"""Sending, editing, deleting and reconciling.

A ship's `ok` means only that it did not crash. It says so too when it drops a repeated
`sent`, a reply to nothing, or a post that the host will refuse.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from anyio.abc import TaskGroup
from attrs import evolve

from msglife_core.sdk import (
    Call,
    Context,
    FailureKind,
    File,
    InvalidMessage,
    Json,
    NotSent,
    OwnMessage,
    Posted,
    Sent,
    Unresolved,
    Verdict,
    before_posting,
    match_history,
    not_posted,
)

from . import actions, blobs, stories
from .client import Ship
from .errors import PokeRefused, after_posting
from .history import History
from .ids import MessageId, is_channel, is_dm, number, to_da, writ_id
from .poker import Poker
from .posts import Post
from .render import attachment, attachments_in, with_attachments
from .settings import Settings
from .storage import Storage

COLLISION = "Another program sent a message as this ship in the same millisecond"
# How far behind ours a host's clock may be. It stamps the ids that history is paged by.
_SKEW_MS = 3_600_000
_DELETED = "deleted:"


class Outbound:
    """Changes conversations, and finds out whether each change took."""

    def __init__(self, ship: Ship, settings: Settings, context: Context, tasks: TaskGroup) -> None:
        self._ship = ship
        self._nickname = settings.nickname
        self._context = context
        self._history = History(ship)
        self._storage = Storage(ship, settings, context)
        self._poker = Poker(ship, tasks, on_late_post=self.confirm)

    async def send(self, call: Call) -> Sent:
        if is_dm(call.conversation):
            await self._ensure_not_blocked(call.conversation)
        files = await self._storage.files_of(call)
        sent = await self._add(call, self._essay(call, files))
        return evolve(sent, upload_ids=[file.url or "" for file in files])

    async def _add(self, call: Call, essay: Json) -> Sent:
        conversation, parent = call.conversation, _parent(call)
        poke = actions.add(conversation, essay, ship=self._ship.name, parent=parent)
        if not is_channel(conversation):
            async with self._explaining_refusal(conversation):
                await self._poker.poke(poke)
            return await self._verify_writ(call, essay)
        if parent:
            # The host would discard it without a word, and it would stay pending for good.
            await self._existing(conversation, MessageId(parent))
        async with self._explaining_refusal(conversation):
            post = await self._poker.poke_host(
                poke, until=lambda post: post.conversation == conversation and _is_for(call, post)
            )
        return Sent(str(post.id))

    async def edit(self, call: Call) -> None:
        old = await self._own_target(call)
        assert old.essay
        # An edit replaces the whole essay, so carry over `sent`, the author and the files.
        content = with_attachments(attachments_in(old.essay["content"]), call.body)
        essay = {**old.essay, "content": content, **call.part.native}
        if "blob" in call.part.native:
            try:
                essay["blob"] = blobs.with_files(blobs.files_in(old.essay["blob"]), essay["blob"])
            except InvalidMessage as error:
                raise not_posted(str(error), FailureKind.INVALID_PAYLOAD) from None
        if essay != old.essay:
            await self._change(old, actions.edit(old.conversation, old.id, essay))

    async def delete(self, call: Call) -> None:
        old = await self._own_target(call)
        await self._change(old, actions.delete(old.conversation, old.id))

    async def accept_invitation(self, conversation: str) -> None:
        await self._poker.poke(actions.accept_invitation(conversation, ship=self._ship.name))

    async def confirm(self, post: Post) -> None:
        """Tell core of an own post that no call is waiting for: its host may have been away."""
        if post.sent and is_channel(post.conversation):
            await self._context.confirm(post.conversation, str(post.sent), Sent(str(post.id)))

    async def reconcile(self, call: Call) -> Verdict:
        conversation, sent = call.conversation, call.prepared.data
        if not is_channel(conversation):
            id = self._writ_id(call)
            # A deleted one looks absent too, which is safe: the retry has the same id.
            return Sent(str(id)) if await self._history.find(conversation, id) else NotSent()

        # Pending first: a post that moved from there to history in between is then still seen.
        pending = await self._history.pending(conversation)
        if pending is None:
            return Unresolved(f"the ship is no longer in {conversation}")
        earliest = to_da(min(sent, int(call.first_attempt_at * 1000)) - _SKEW_MS)
        our_deletions = self._context.state.get(_DELETED + conversation, ())
        tombstones = []
        async for post in self._candidates(call, earliest):
            if post.author != self._ship.name:
                continue
            if _is_for(call, post):
                return Sent(str(post.id))
            if not post.essay and post.time >= earliest and str(post.id) not in our_deletions:
                # It has lost its `sent`, so it may have been this one.
                tombstones.append(OwnMessage(str(post.id), matches=False))
        if f"{self._ship.name}/{sent}" in pending:
            return Unresolved("the channel's host is offline, or does not let this ship post")
        return await match_history(call, self._context, tombstones)

    async def _candidates(self, call: Call, earliest: int) -> AsyncIterator[Post]:
        if not (parent := _parent(call)):
            async for post in self._history.back_to(call.conversation, earliest):
                yield post
        elif thread := await self._history.thread(call.conversation, parent):
            for post in thread:
                yield post
        else:
            raise not_posted("the thread was deleted, with any replies", FailureKind.NOT_FOUND)

    def _essay(self, call: Call, files: Sequence[File]) -> dict[str, Json]:
        author: Json = self._ship.name
        if self._nickname:
            author = {"ship": author, "nickname": self._nickname, "avatar": None}
        in_blob = [blobs.entry(file) for file in files if blobs.belongs_in_blob(file)]
        in_story = [attachment(file) for file in files if not blobs.belongs_in_blob(file)]
        essay = {
            "content": with_attachments(in_story, call.body),
            "author": author,
            "sent": call.prepared.data,
        }
        if not call.part.thread:
            essay |= {"kind": "/chat", "meta": None}
        native = call.part.native
        return {**essay, **native, "blob": blobs.with_files(in_blob, native.get("blob"))}

    def _writ_id(self, call: Call) -> MessageId:
        own, parent = writ_id(self._ship.name, call.prepared.data), _parent(call)
        return MessageId(parent, own) if parent else MessageId(own)

    async def _ensure_not_blocked(self, peer: str) -> None:
        """Our own ship would take the DM and show it as sent, and the peer's would refuse it."""
        with before_posting():
            is_blocked = await self._history.is_blocked_by(peer)
        if is_blocked:
            detail = f"{peer} has blocked this ship"
            raise not_posted(detail, FailureKind.PERMISSION, recipient_gone=True)

    async def _verify_writ(self, call: Call, essay: Json) -> Sent:
        conversation, id = call.conversation, self._writ_id(call)
        with after_posting():
            thread = await self._history.thread(conversation, id.post)
            stored = next((post.essay for post in thread if post.id == id), None)
            is_member = bool(stored) or await self._history.is_member(conversation)
        if stored and stories.to_text(stored.get("content")) != stories.to_text(essay["content"]):
            # Twice running is no accident, and every further try might add a copy.
            kind = FailureKind.PERMISSION if has_collided(call) else FailureKind.TRANSIENT
            raise not_posted(COLLISION, kind)
        if not is_member:
            raise _not_a_member(conversation)
        # A repeat of a message that has since been deleted changes nothing, but it did arrive.
        if stored or (call.maybe_posted and (thread or not id.reply)):
            return Sent(str(id))
        missing = f"{conversation} has no message {id.post}"
        raise not_posted(f"The ship discarded it: {missing}", FailureKind.NOT_FOUND)

    async def _existing(self, conversation: str, id: MessageId) -> Post:
        with before_posting():
            post = await self._history.find(conversation, id)
            is_member = bool(post) or await self._history.is_member(conversation)
        if not is_member:
            raise _not_a_member(conversation)
        if post is None:
            raise not_posted(f"{conversation} has no message {id}", FailureKind.NOT_FOUND)
        return post

    async def _own_target(self, call: Call) -> Post:
        post = await self._existing(call.conversation, _target(call))
        if post.author != self._ship.name:
            raise not_posted(f"Message {post.id} is by {post.author}", FailureKind.PERMISSION)
        return post

    async def _change(self, old: Post, poke: actions.Poke) -> None:
        def is_changed(post: Post) -> bool:
            is_same = (post.conversation, post.id) == (old.conversation, old.id)
            return is_same and (not post.essay or post.revision > old.revision)

        async with self._explaining_refusal(old.conversation):
            if is_channel(old.conversation):
                await self._poker.poke_host(poke, until=is_changed)
            else:
                await self._poker.poke(poke)

    @asynccontextmanager
    async def _explaining_refusal(self, conversation: str) -> AsyncIterator[None]:
        """A refusal is only a stack trace, so find its cause by asking the ship."""
        try:
            yield
        except PokeRefused as trace:
            if trace.is_version_skew:
                detail = f"A ship in {conversation} runs another version of Tlon. One must update"
                raise not_posted(detail, scope=conversation) from None
            with before_posting():
                is_member = await self._history.is_member(conversation)
            if not is_member:
                raise _not_a_member(conversation) from None
            raise not_posted(f"The ship refused it: {trace}", FailureKind.INVALID_PAYLOAD) from None


def note_deletion(call: Call, context: Context) -> None:
    """Remember a tombstone of our own making. A preview's has no receipt to explain it."""
    if is_channel(call.conversation):
        key = _DELETED + call.conversation
        oldest = to_da(int(context.clock.now() * 1000) - 2 * _SKEW_MS)
        ids = {*context.state.get(key, ()), str(_target(call))}
        context.state[key] = sorted(id for id in ids if number(id.rpartition(":")[2]) > oldest)


def has_collided(call: Call) -> bool:
    failure = call.last_failure
    return bool(failure and failure.posted is Posted.NO and failure.detail == COLLISION)


def _not_a_member(conversation: str) -> Exception:
    detail = f"The ship is not in {conversation}. Join it in Tlon"
    return not_posted(detail, FailureKind.NOT_FOUND, recipient_gone=True)


def _parent(call: Call) -> str | None:
    """Threads do not nest, so a reply's id stands for the thread that it is in."""
    return MessageId.parse(call.part.thread, call.conversation).post if call.part.thread else None


def _target(call: Call) -> MessageId:
    return MessageId.parse(call.part.target or "", call.conversation)


def _is_for(call: Call, post: Post) -> bool:
    return post.sent == call.prepared.data and bool(post.id.reply) == bool(call.part.thread)
