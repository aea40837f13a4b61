"""What is sent is what the reader sees."""

import base64

import pytest

from ... import Attachment, Button, Markdown, Message, Poll
from ...sdk import Capability, InvalidMessage, MediaMode
from .._hosts import free_address
from ._rig import Rig, as_read

LITERAL = (
    "*stars* _bars_ **two** ~~tilde~~ `tick` ||veil|| [a](b) <b>tag</b> &amp; a<b \\* 1.5!\n"
    "# not a heading\n> not a quote\n- not a list\n"
    "https://example.org/a_b_c?d=1&e=2 茶 👩‍👩‍👧 e\u0301"
)
MENTIONS = "hi @everyone @here @room <!channel> <!here> <@U0123456789> <@123456789012345678>"
LINK = "https://example.org/docs"
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


class ContentChecks:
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

    async def test_media(self, rig: Rig) -> None:
        local = [Attachment(PIXEL + bytes(n), name=f"pixel{n}.png") for n in range(3)]
        if not await rig.declares(Capability.MEDIA, Message(attachments=local[:1])):
            return
        if rig.profile.media_mode is MediaMode.URL_ONLY:
            with pytest.raises(InvalidMessage):
                await rig.host.enqueue(rig.to, Message(attachments=local[:1]))
            url = f"https://{free_address()}/pixel.png"
            shown = await rig.deliver(Message("a caption", attachments=[Attachment(url)]))
            assert [name for message in shown for name, _ in message.files] == [url]
            assert sum("a caption" in message.text for message in shown) == 1
            return
        if rig.profile.media_mode is MediaMode.LINK and "public_url" not in rig.simulator.account():
            address = free_address()
            await rig.restart(listen=address, public_url=f"http://{address}")
        for attachments in (local[:1], local[1:]):
            shown = await rig.deliver(Message("a caption", attachments=attachments))
            contents = [content for message in shown for _, content in message.files]
            assert contents == [attachment.source for attachment in attachments]
            assert sum("a caption" in message.text for message in shown) == 1

    async def test_poll(self, rig: Rig) -> None:
        poll = Poll("Tea or coffee?", ("Oolong", "Mocha"))
        if await rig.declares(Capability.POLL, Message(poll=poll), ["Tea or", "Oolong", "Mocha"]):
            shown = await rig.deliver(Message(poll=poll))
            assert [message.poll for message in shown if message.poll] == [poll]

    async def test_buttons(self, rig: Rig) -> None:
        message = Message("Go on?", buttons=[Button("Proceed", "yes"), Button("Abort", "no")])
        if await rig.declares(Capability.BUTTONS, message, ["Go on?", "Proceed", "Abort"]):
            (shown,) = await rig.deliver(message)
            assert [button.label for button in shown.buttons] == ["Proceed", "Abort"]
            if rig.has(Capability.EDIT):
                await rig.finish(rig.host.edit(rig.to, shown.id, "Settled."))
                await rig.expect_texts(["Settled."])
                assert not rig.shown()[0].buttons, "An edit with no buttons left the old ones."

    async def test_payload(self, rig: Rig) -> None:
        native = rig.simulator.native_example
        message = Message("with options", native=native or {"option": 1})
        if await rig.declares(Capability.PAYLOAD, message):
            assert native, "`payload` is declared, but the simulator has no `native_example`."
            (shown,) = await rig.deliver(message)
            assert {name: (shown.wire or {}).get(name) for name in native} == native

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
