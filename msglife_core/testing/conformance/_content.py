"""What is sent is what the reader sees."""

import math
import mimetypes
from collections.abc import Mapping
from contextlib import suppress

import pytest

from ... import Attachment, Button, Markdown, Message, Poll, Status
from ...sdk import DUPLICATE_MARK, Capability, InvalidMessage, MediaKind, MediaMode
from ...sdk.simulator import ChatMessage
from ._abilities import needs, not_tried
from ._rig import Rig, as_read
from ._samples import PIXEL, Kind, picture, placed, poll, require_in_place, sample
from ._trouble import crash_in_send

LITERAL = (
    "*stars* _bars_ **two** ~~tilde~~ `tick` ||veil|| [a](b) <b>tag</b> &amp; a<b \\* 1.5!\n"
    "# not a heading\n> not a quote\n- not a list\n"
    "https://example.org/a_b_c?d=1&e=2 茶 👩‍👩‍👧 e\u0301"
)
MENTIONS = "hi @everyone @here @room <!channel> <!here> <@U0123456789> <@123456789012345678>"
LINK = "https://example.org/docs"
_LINKS_TO_SPLIT = 150
# Over the 10 MB at which platforms tend to stop taking a picture as a photo.
_LARGE_PHOTO = 11_000_000
_GIF = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"


class ContentChecks:
    """The checks of each kind of content, with no fault injected."""

    async def test_literal_text_arrives_as_typed(self, rig: Rig) -> None:
        (shown,) = await rig.deliver(LITERAL)
        assert as_read(shown.text) == LITERAL
        assert not shown.silent, "An ordinary message arrived silently."

    async def test_markdown_loses_no_word_and_no_link(self, rig: Rig) -> None:
        source = (
            f"# Title\n\n**bold _both_** ~~gone~~ `a<b` [docs]({LINK})\n\n"
            "> quoted\n\n- item\n\n```python\nif x & y: pass\n```"
        )
        (shown,) = await rig.deliver(Markdown(source))
        for words in ("Title", "bold", "both", "gone", "a<b", "docs", "quoted", "item", "x & y"):
            assert words in as_read(shown.text)
        assert LINK in f"{shown.text} {shown.wire}", "The link is in neither `text` nor `wire`."

    async def test_long_text_is_split_and_stays_whole(self, rig: Rig) -> None:
        # Each word grows when it is escaped, and again when counted in UTF-16 or in bytes.
        for count in (700, 6000):
            words = [f"{number:05}_<&*😀😀" for number in range(count)]
            shown = await rig.deliver(" ".join(words))
            assert " ".join(as_read(message.text) for message in shown).split() == words
            if len(shown) > 1:
                break
        assert not rig.spy.failures(), "`fits` passed a part that the platform refused."

    async def test_mentions_ping_nobody_by_default(self, rig: Rig) -> None:
        shown = await rig.deliver([MENTIONS, Markdown(f"**{MENTIONS}**")])
        if rig.has(Capability.EDIT):
            await rig.finish(rig.host.edit(rig.to, shown[0].id, f"edited {MENTIONS}"))
            await rig.expect(lambda: "edited" in rig.shown()[0].text, "The edit never showed.")
        assert not [message.text for message in rig.shown() if message.pinged]
        assert all("everyone" in as_read(message.text) for message in rig.shown())

    async def test_mentions_ping_where_they_are_allowed(self, rig: Rig) -> None:
        if not (mention := rig.simulator.mention_example):
            not_tried("mentions", "If they can ping, give the simulator a `mention_example`.")
        loud, quiet = await rig.deliver([Message(mention, mentions=True), mention])
        assert (loud.pinged, quiet.pinged) == (True, False), "`mentions` does not decide who pings."

    async def test_media(self, rig: Rig) -> None:
        local = Message(attachments=[Attachment(PIXEL, name="pixel.png")])
        if not await rig.declares(Capability.MEDIA, local):
            return
        await rig.serve_links()
        pictures = [picture(rig, number) for number in range(3)]
        if rig.profile.media_mode is MediaMode.URL_ONLY:
            with pytest.raises(InvalidMessage):
                await rig.host.enqueue(rig.to, local)
        for attachments in (pictures[:1], pictures[1:]):
            message = Message("a caption", attachments=attachments)
            require_whole(await rig.deliver(message), message)

    async def test_each_kind_of_file_arrives_unless_validate_refuses_it(self, rig: Rig) -> None:
        if not rig.has(Capability.MEDIA) or rig.profile.media_mode is MediaMode.URL_ONLY:
            pytest.skip("The channel sends no local files.")
        await rig.serve_links()
        size = min(rig.profile.max_attachment_bytes, _LARGE_PHOTO)
        for attachment in (
            Attachment(PIXEL.ljust(size, b"\0"), name="large.png"),
            Attachment(b"frames", name="clip.mp4"),
            Attachment(b"notes", name="song.mp3"),
            Attachment(b"words", name="memo.ogg", kind=MediaKind.VOICE),
        ):
            message = Message(attachments=[attachment])
            with suppress(InvalidMessage):
                require_whole(await rig.deliver(message), message)
        assert not rig.spy.failures(), "The platform refused a file that is within the limit."

    async def test_a_broadcast_brings_its_files_to_every_chat(self, rig: Rig) -> None:
        await rig.serve_links()
        if not (album := sample(rig, Kind.ALBUM)):
            pytest.skip("The channel sends no files.")
        for message in (Message(attachments=[picture(rig, 2)]), album):
            chats = [await rig.simulator.new_conversation() for _ in range(2)]
            # One at a time, so that the second can go by the first's `upload_ids`.
            for rig.conversation in chats:
                key = f"to {chats}"
                broadcast = await rig.host.broadcast([rig.to], message, key=key)
                await rig.clock.run(broadcast.wait(), within=rig.forever)
                await rig.flush()
                require_whole(rig.shown(), message)
        assert not rig.spy.failures(), "The platform refused a file of a broadcast."

    async def test_poll(self, rig: Rig) -> None:
        message = Message(poll=poll(rig, "Tea or coffee?", ("Oolong", "Mocha")))
        if await rig.declares(Capability.POLL, message, ["Tea or", "Oolong", "Mocha"]):
            require_whole(await rig.deliver(message), message)

    async def test_buttons(self, rig: Rig) -> None:
        message = Message("Go on?", buttons=[Button("Proceed", "yes"), Button("Abort", "no")])
        if await rig.declares(Capability.BUTTONS, message, ["Go on?", "Proceed", "Abort"]):
            (shown,) = await rig.deliver(message)
            require_whole([shown], message)
            if rig.has(Capability.EDIT):
                changed = Message("Sure?", buttons=[Button("Quite", "yes")])
                for edit in (changed, Message("Settled.")):
                    await rig.finish(rig.host.edit(rig.to, shown.id, edit))
                    await rig.expect_texts([str(edit.text)])
                    require_whole(rig.shown(), edit)

    async def test_a_link_button_shows_unless_validate_refuses_it(self, rig: Rig) -> None:
        rig.require_any(Capability.BUTTONS)
        message = Message("Two rows", buttons=[["a", "b"], [Button("Docs", url=LINK)]])
        with suppress(InvalidMessage):
            require_whole(await rig.deliver(message), message)

    async def test_unusual_content_is_whole_or_is_refused(self, rig: Rig) -> None:
        await rig.serve_links()
        for message in _unusual(rig):
            with suppress(InvalidMessage):
                before, failures = rig.position(), rig.spy.failures()
                result = await rig.outcome(await rig.enqueue(message))
                assert result.status is not Status.UNKNOWN_AFTER_SEND, f"With no fault: {result}"
                if result.status is Status.SENT:
                    await rig.flush()
                    require_whole(rig.shown(before), message)
                if len(message.attachments) > 1 and "fits_album" in rig.account.channel.hooks:
                    assert rig.spy.failures() == failures, "`fits_album` passed a refused album."

    async def test_an_album_is_one_post_up_to_the_limit(self, rig: Rig) -> None:
        if not (limit := rig.simulator.album_bytes):
            pytest.skip("The simulator has no `album_bytes`.")
        await rig.serve_links()
        await rig.deliver(Message(attachments=[picture(rig, 0), picture(rig, 1)]))
        assert len(rig.spy.ended("send")) == 1, "Two small pictures were not sent as an album."
        if limit < math.inf:
            size = min(rig.profile.max_attachment_bytes, int(limit) // 2 + 1)
            numbers = range(int(limit) // size + 1)
            message = Message(
                attachments=[Attachment(bytes(size), name=f"{n}.bin") for n in numbers]
            )
            require_whole(await rig.deliver(message), message)

    async def test_every_kind_of_content_keeps_its_place(self, rig: Rig) -> None:
        await rig.serve_links()
        for kind in Kind:
            if message := sample(rig, kind):
                message = await placed(rig, message)
                require_in_place(await rig.deliver(message), message)

    async def test_payload(self, rig: Rig) -> None:
        native = rig.simulator.native_example
        message = Message("with options", native=native or {"option": 1})
        if await rig.declares(Capability.PAYLOAD, message):
            assert native, "`payload` is declared, but the simulator has no `native_example`."
            for message in _with_options(rig):
                (shown,) = await rig.deliver(message)
                require_whole([shown], message)

    async def test_an_edit_carries_native_options(self, rig: Rig) -> None:
        may_edit = rig.has(Capability.EDIT) and "native_edits" not in rig.simulator.lacks
        if not (may_edit and rig.has(Capability.PAYLOAD)):
            pytest.skip("The channel has no native options to edit.")
        (shown,) = await rig.deliver("a draft")
        for edit in _with_options(rig):
            await rig.finish(rig.host.edit(rig.to, shown.id, edit))
            await rig.expect(
                lambda: _holds(rig.shown()[0].wire, edit.native),  # noqa: B023
                "The edit lost its `native`. If it must, see `Simulator.lacks`.",
            )
            assert not edit.text or rig.texts() == [edit.text]

    @needs("other settings", "other_settings")
    async def test_what_was_queued_under_other_settings_stays_whole(self, rig: Rig) -> None:
        other, mention = rig.simulator.other_settings(), rig.simulator.mention_example
        text = " ".join(f"{LINK}/{number} {mention}" for number in range(_LINKS_TO_SPLIT))
        message = Message(text, mentions=True)
        for before, after in ((other, {}), ({}, other)):
            await rig.new_conversation()
            await rig.restart(**before)
            id = await crash_in_send(rig, message, posted=False)
            await rig.restart(on_unknown="resend", **after)
            result = await rig.outcome(id)
            await rig.flush()
            words = " ".join(rig.texts()).replace(DUPLICATE_MARK, "").split()
            is_whole = words == text.split()
            assert is_whole, f"What was split under {before} was spoilt under {after}. {result}"
            assert not mention or rig.shown()[0].pinged, "It lost its `mentions`."

    async def test_silent(self, rig: Rig) -> None:
        message = Message("hush", silent=True)
        if await rig.declares(Capability.SILENT, message, ["hush"]):
            (shown,) = await rig.deliver(message)
            assert shown.silent, "`silent` is declared, but the message notified."

    async def test_reply_to(self, rig: Rig) -> None:
        (first,) = await rig.deliver("the question")
        message = Message("the answer", reply_to=first.id)
        if await rig.declares(Capability.REPLY_TO, message, ["the answer"]):
            (shown,) = await rig.deliver(message)
            assert shown.reply_to == first.id, "`reply_to` is declared, but was dropped."

    async def test_native_quote(self, rig: Rig) -> None:
        (first,) = await rig.deliver("before the passage after")
        can_reply = rig.has(Capability.REPLY_TO) or Capability.REPLY_TO in rig.profile.fallbacks
        message = Message("agreed", quote="the passage", reply_to=first.id if can_reply else None)
        if await rig.declares(Capability.NATIVE_QUOTE, message, ["the passage", "agreed"]):
            (shown,) = await rig.deliver(message)
            assert shown.quote == "the passage", "`native_quote` is declared, but was dropped."

    async def test_thread(self, rig: Rig) -> None:
        if not rig.has(Capability.THREAD):
            await rig.declares(Capability.THREAD, Message("in a thread", thread="1"))
            return
        thread = await rig.new_thread()
        shown = await rig.deliver(
            [Message("first", thread=thread), Message("second", thread=thread)]
        )
        assert [(m.text, m.thread) for m in shown] == [("first", thread), ("second", thread)]


def _with_options(rig: Rig) -> list[Message]:
    """The further examples go without text if they can, since some options allow none."""
    text, simulator = "with options", rig.simulator
    return [
        Message(text, native=simulator.native_example),
        *(
            Message("" if rig.profile.native_alone else f"{text} {number}", native=native)
            for number, native in enumerate(simulator.other_native_examples)
        ),
    ]


def _holds(wire: object, sent: object) -> bool:
    """The platform may add keys, such as ids, at any depth."""
    if isinstance(sent, Mapping) and isinstance(wire, Mapping):
        return all(_holds(wire.get(name), value) for name, value in sent.items())
    if isinstance(sent, list | tuple) and isinstance(wire, list | tuple):
        return len(wire) == len(sent) and all(map(_holds, wire, sent))
    return wire == sent


def _unusual(rig: Rig) -> list[Message]:
    """Content that a platform may not have, or may cut short without a word."""
    numbers = [str(number) for number in range(12)]
    messages = []
    if rig.has(Capability.POLL):
        messages.append(Message(poll=Poll("Which ones?", numbers[:3], multiple=True)))
        messages.append(Message(poll=poll(rig, "Which one?", numbers)))
    if rig.has(Capability.BUTTONS):
        messages.append(Message("One row", buttons=numbers))
        if rig.has(Capability.PAYLOAD):
            messages.append(
                Message("Options", buttons=["Keep"], native=rig.simulator.native_example)
            )
    if rig.has(Capability.MEDIA):
        pictures = [picture(rig, number) for number in range(len(numbers))]
        messages.append(Message("An album", attachments=pictures))
        messages.append(Message("A long caption. " * 100, attachments=pictures[:1]))
        if rig.profile.media_mode is not MediaMode.URL_ONLY:
            report = Attachment(bytes(range(256)) * 1024, name="report.pdf")
            moving = Attachment(_GIF, name="wave.gif", kind=MediaKind.PHOTO)
            table = Attachment(b"a,b", name="export", media_type="text/csv")
            messages += [Message(attachments=[each]) for each in (moving, table)]
            messages.append(Message("A mixture", attachments=[report, pictures[0]]))
        if rig.has(Capability.BUTTONS):
            messages.append(Message("Both", attachments=pictures[:2], buttons=["Keep"]))
    return messages


def require_whole(shown: list[ChatMessage], sent: Message) -> None:
    words = " ".join(as_read(message.text) for message in shown)
    assert " ".join(words.split()).count(str(sent.text).strip()) == 1 or not sent.text, (
        f"The text must show once, not as {words!r:.200}."
    )
    polls = [message.poll for message in shown if message.poll]
    assert polls == ([sent.poll] if sent.poll else []), (
        "The poll is not as it was sent. If all are multiple choice, say so in `Simulator.lacks`."
    )
    buttons = [(button.label, button.url) for message in shown for button in message.buttons]
    assert buttons == [(button.label, button.url) for row in sent.buttons for button in row], (
        "The buttons are not as they were sent."
    )
    assert not sent.native or _holds(shown[-1].wire, sent.native), "It lost its `native`."
    files = [file for message in shown for file in message.files]
    contents = [content or name for name, content in files]
    is_same = contents == [attachment.source for attachment in sent.attachments]
    assert is_same, f"The files, {[name for name, _ in files]}, are not those that were sent."
    if types := [media_type for message in shown for media_type in message.media_types]:
        usual = [a.media_type or mimetypes.guess_type(str(a.name))[0] for a in sent.attachments]
        is_true = all(due in (None, got) for due, got in zip(usual, types, strict=True))
        assert is_true, f"Files of the types {usual} were declared as {types}."
    for (name, _), attachment in zip(files, sent.attachments, strict=True):
        is_named = name and "://" not in name
        assert not is_named or name.endswith(str(attachment.name)), (
            f"{attachment.name} arrived as {name}. If the platform keeps no names, give none."
        )
