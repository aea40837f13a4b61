"""Comparing what a handler is given with the simulator's record of the message."""

import mimetypes
from contextlib import suppress

import pytest

from ... import Turn
from ...sdk import AddressError, Capability, Event, EventKind, MediaKind
from ...sdk.simulator import ChatMessage
from ._rig import Rig

# A platform may give whole seconds, and a real server keeps its own time.
CLOCK_ERROR = 30


def require_faithful(
    rig: Rig,
    turn: Turn,
    said: ChatMessage,
    text: str,
    *,
    kind: EventKind = EventKind.MESSAGE,
    is_group: bool | None = None,
) -> None:
    """`text` is what was typed, without the words that address the bot."""
    (event,) = turn.events
    assert event.text == text, "`text` must be as it was typed, less a leading mention of the bot."
    assert event.kind is kind, f"A {kind} came as a {event.kind}."
    assert is_group in (None, event.is_group), f"`is_group` is {event.is_group}."
    assert not any((event.media, event.album, event.continues)), (
        "Plain text came as something more."
    )
    require_same_origin(rig, event, said)
    if kind is EventKind.CLICK:
        return
    # In a thread, a message may count as a reply to the thread's first.
    assert event.reply_to in (said.reply_to, said.reply_to or said.thread), "`reply_to` is wrong."
    if said.quote:
        assert event.quoted == said.quote, "`quoted` is not what the message answers."
    elif event.quoted:
        answered = rig.simulator.chats.find(said.conversation, event.reply_to or "")
        assert event.quoted in (answered.text if answered else ""), "`quoted` was never written."


def require_same_origin(rig: Rig, event: Event, said: ChatMessage) -> None:
    """Compare the fields that say who, where and when."""
    simulator, sender = rig.simulator, event.sender
    given = simulator.always_given
    assert sender.id == said.sender, (
        f"{said.sender!r} wrote, by the simulator's `ChatMessage.sender`, not {sender.id!r}."
    )
    assert said.sender_name in (None, sender.name), f"The sender's name came as {sender.name!r}."
    is_thread_edit = event.kind is EventKind.EDIT and said.thread
    if "is_verified" in given and not (is_thread_edit and "thread_editors" in simulator.lacks):
        assert sender.is_verified, "The sender came as unverified."
    assert event.origin is None, "A person's message came with an origin tag."

    places = [(said.conversation, said.thread)]
    if said.thread:
        places.append((said.thread, None))  # The thread is a conversation of its own.
    elif simulator.begins_threads:
        places.append((said.conversation, said.id))
    assert (event.conversation, event.thread) in places, (
        "The conversation or the thread is wrong. If it is meant, set the simulator's "
        "`begins_threads`."
    )
    needs_id = "message_id" in given or rig.has(Capability.REPLY_TO) or rig.has(Capability.REACT)
    if event.kind is EventKind.CLICK:
        # Only an edit needs to know which message's button it was.
        needs_id = rig.has(Capability.EDIT)
    if needs_id or event.message_id is not None:
        assert event.message_id == said.id, "`message_id` is not the simulator's `ChatMessage.id`."
    time = "click_time" if event.kind is EventKind.CLICK else "sent_at"
    if event.sent_at is not None or time in given:
        assert event.sent_at == pytest.approx(said.at, abs=CLOCK_ERROR, rel=0), (
            "`sent_at` is wrong."
        )
    assert event.raw or "raw" not in given, "`raw` is empty."


def require_true_deletion(rig: Rig, deletion: Event, original: Event) -> None:
    """A platform may not say who deleted a message. The event must then name nobody."""
    assert deletion.is_group == original.is_group, f"A deletion has {deletion.is_group=}."
    sender, channel = deletion.sender, rig.account.channel
    if sender.id not in (original.sender.id, ""):
        assert not sender.is_verified, f"A deletion came from {sender.id!r}, as verified."
        if "resolve_sender" in channel.hooks:
            with suppress(AddressError):
                channel.resolve_sender(sender.id)
                raise AssertionError(f"A deletion came from {sender.id!r}, who may be anybody.")


async def require_files(rig: Rig, turn: Turn, said: list[ChatMessage], names: list[str]) -> None:
    """`names` are the person's own, which say what type each file has."""
    kept = [file for message in said for file in message.files]
    assert len(turn.attachments) == len(kept), "Files that are sent together must form one turn."
    for got, (kept_name, content), name in zip(turn.attachments, kept, names, strict=True):
        is_intact = await got.read() == content
        assert is_intact, f"The content of {name} is not what was sent."
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        assert got.kind is MediaKind.of(media_type), f"{name} came as a {got.kind}."
        if kept_name:
            assert (got.name, got.media_type) == (kept_name, media_type)
        else:
            # The platform may have converted it, too.
            assert got.media_type.partition("/")[0] == media_type.partition("/")[0]
        assert got.size in (None, len(content)), f"The size of {name} is wrong."
    ids = [media.id for event in turn.events for media in event.media if media.id]
    assert len(ids) == len(set(ids)), "Different files share a `Media.id`."
    if "media_id" in rig.simulator.always_given:
        assert len(ids) == len(kept), "A file came without its id."
