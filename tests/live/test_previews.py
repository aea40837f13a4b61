import itertools
import math
from unittest.mock import AsyncMock

import anyio
import pytest

from msglife_core import Host, InvalidMessage, Markdown, Message, StoreError, hookimpl
from msglife_core._outbound.previewing import PreviewOutbox
from msglife_core.sdk import DUPLICATE_MARK, Event, Operation, Sender, accept_webhook
from msglife_core.testing import FakeChannel, FakeChat, Fault, crash

WORDS = ["one ", "two ", "three ", "four ", "five"]
WHOLE = "".join(WORDS)


@pytest.fixture
def stream(clock):
    async def deltas(words=WORDS, pause=2, then=None):
        for word in words:
            await clock.sleep(pause)
            yield word
        if then:
            await then()

    return deltas


async def finished(host, chat, clock, content):
    result = await clock.run(host.send(chat.address, content, timeout=math.inf))
    await chat.idle(host)
    return result


async def test_a_stream_grows_in_one_message_which_becomes_the_final(
    start_host, chat, clock, stream
):
    async with start_host(chat) as host:
        result = await finished(host, chat, clock, Message(stream(), silent=True, thread="t"))
    [message] = chat.chats.history("room")
    assert (message.text, message.silent, message.thread) == (WHOLE, True, "t")
    assert message.earlier_texts[:3] == ["one ", "one two ", "one two three "]
    assert result.receipt.platform_message_ids == (message.id,)


async def test_a_flood_of_deltas_is_coalesced(start_host, chat, clock):
    async def flood():
        for _ in range(100_000):
            yield "word "

    async with start_host(chat) as host:
        result = await finished(host, chat, clock, flood())
    assert " ".join(chat.texts()).split() == ["word"] * 100_000
    assert len(chat.faults.requests) < len(result.receipt.parts) + 20


async def test_text_that_outgrows_the_preview_arrives_whole_and_in_order(start_host, clock, stream):
    chat = FakeChat(clock, text_limit=10)
    async with start_host(chat) as host:
        await finished(host, chat, clock, Markdown(stream()))
    assert " ".join(chat.texts()) == WHOLE


async def test_where_nothing_can_be_edited_the_stream_is_buffered(start_host, clock, stream):
    chat = FakeChat(clock, without=["edit"])
    async with start_host(chat) as host:
        await finished(host, chat, clock, stream())
    assert (chat.texts(), len(chat.faults.requests)) == ([WHOLE], 1)


async def test_a_rate_limit_silences_the_chat_and_then_the_final_comes_once(
    start_host, chat, clock, stream
):
    chat.faults.inject(Fault.RATE_LIMIT, operation=Operation.EDIT, skip=1, seconds=30)
    async with start_host(chat) as host:
        began = clock.now()
        await finished(host, chat, clock, stream())
    assert clock.now() - began >= 36
    assert [operation for operation, _ in chat.faults.requests] == ["send", "edit", "edit", "edit"]
    assert chat.texts() == [WHOLE]


async def test_a_stream_that_raises_leaves_nothing_behind(start_host, chat, clock, stream):
    async def fail():
        raise ConnectionError("the model went away")

    async with start_host(chat) as host:
        with pytest.raises(ConnectionError):
            await finished(host, chat, clock, stream(then=fail))
        await chat.idle(host)
    assert (chat.texts(), len(chat.chats.history("room"))) == ([], 1)


async def test_a_stream_past_the_limit_is_refused(start_host, chat, clock):
    async def endless():
        while True:
            yield "x" * 100_000

    async with start_host(chat) as host:
        with pytest.raises(InvalidMessage, match="longer than"):
            await finished(host, chat, clock, endless())


def assert_sent_afresh(chat, *before):
    preview, *_, final = chat.chats.history("room")
    assert preview.deleted
    assert (chat.texts(), final.earlier_texts) == ([*before, WHOLE], [])
    assert [operation for operation, _ in chat.faults.requests][-2:] == ["send", "delete"]


async def test_a_draft_edit_that_may_land_late_forces_a_fresh_final(
    start_host, chat, clock, stream
):
    chat.faults.inject(Fault.LAND_LATE, operation=Operation.EDIT, seconds=60)
    async with start_host(chat) as host:
        await finished(host, chat, clock, stream())
        await clock.advance(60)
    assert_sent_afresh(chat)


async def test_our_own_message_below_the_preview_forces_a_fresh_final(
    start_host, chat, clock, stream
):
    async with start_host(chat) as host:
        await finished(host, chat, clock, stream(then=lambda: host.send(chat.address, "news")))
    assert_sent_afresh(chat, "news")


async def test_a_persons_message_below_the_preview_forces_a_fresh_final(
    start_host, chat, clock, stream
):
    async def silent(turn):
        return None

    async def interject():
        await chat.say("room", "wait")
        await clock.sleep(1)

    async with start_host(chat, handler=silent) as host:
        await finished(host, chat, clock, stream(then=interject))
    assert_sent_afresh(chat)


async def test_the_preview_stays_when_the_final_cannot_go_either_way(
    start_host, chat, clock, stream
):
    async def refuse_everything():
        await clock.sleep(2)
        chat.faults.inject(Fault.PERMISSION, operation=None, times=2)

    async with start_host(chat) as host:
        result = await finished(host, chat, clock, stream(then=refuse_everything))
    async with start_host(chat) as host:
        await chat.idle(host)
    assert (result.status, chat.texts()) == ("failed", [WHOLE])


async def test_a_preview_that_somebody_deleted_gives_way_to_a_fresh_final(
    start_host, chat, clock, stream
):
    async def delete_it():
        chat.messages()[0].deleted = True

    async with start_host(chat) as host:
        assert (await finished(host, chat, clock, stream(then=delete_it))).status == "sent"
    assert chat.texts() == [WHOLE]


async def test_a_channel_can_forbid_the_fresh_final(start_host, clock, stream):
    async def lose_it():
        chat.faults.inject(Fault.NOT_FOUND, operation=Operation.EDIT, times=math.inf)

    chat = FakeChat(clock, resends_missing_preview=False)
    async with start_host(chat) as host:
        result = await finished(host, chat, clock, stream(then=lose_it))
    assert (result.status, result.failure.kind) == ("failed", "not_found")
    assert len(chat.messages()) == 1


async def test_a_preview_that_may_not_exist_is_stopped_and_reported(
    start_host, chat, clock, stream, witness
):
    chat.faults.inject(Fault.POST_THEN_HANG_UP)
    async with start_host(chat, [witness]) as host:
        await finished(host, chat, clock, stream())
    assert chat.texts() == ["one ", WHOLE]
    assert [result.status for result in witness.undelivered] == ["unknown_after_send"]


async def test_observers_see_previews_too(start_host, chat, clock, stream):
    class Censor:
        @hookimpl
        def message_sending(self, message):
            return Message(message.text.replace("two", "***"))

    async with start_host(chat, [Censor()]) as host:
        await finished(host, chat, clock, stream())
    [message] = chat.messages()
    assert "two" not in "".join([message.text, *message.earlier_texts])


async def test_a_status_line_is_replaced_by_the_reply_or_removed(start_host, chat, clock):
    async def handler(turn):
        for line in ("searching", "reading"):
            await turn.status(line)
            await clock.sleep(2)
        return None if turn.text == "hush" else turn.text

    await chat.say("room", "answer")
    await chat.say("quiet", "hush")
    async with start_host(chat, handler=handler):
        await clock.advance(10)
    [message] = chat.messages()
    assert (message.earlier_texts, message.text) == (["searching", "reading"], "answer")
    assert [message.deleted for message in chat.chats.history("quiet")] == [False, True]


async def test_the_sending_context_takes_each_step(start_host, chat, clock):
    async with start_host(chat) as host:
        async with host.sending(chat.address) as sending:
            await sending.preview_update("draft")
            await clock.until(lambda: sending.can_finalize_in_place)
            assert (sending.phase, chat.texts()) == ("previewing", ["draft"])
            rendered = await sending.render(["first", "second"])
            first, second = (await sending.send(rendered)).receipt.platform_message_ids
            await sending.edit(first, "first, edited")
            await sending.delete(second)
            assert (sending.phase, (await sending.commit()).status) == ("finalized", "sent")

        async with host.sending(chat.address) as sending:
            await sending.preview_update("never mind")
            await clock.until(lambda: len(chat.texts()) == 2)
            await sending.fail(RuntimeError())
        await chat.idle(host)
    assert chat.texts() == ["first, edited"]


async def test_a_preview_that_no_turn_will_adopt_is_removed_at_the_next_start(
    start_host, chat, clock
):
    async with start_host(chat) as host:
        sending = await host.sending(chat.address).__aenter__()
        await sending.preview_update("draft")
        await clock.until(lambda: sending.can_finalize_in_place)
        host._halt()
    async with start_host(chat) as host:
        await chat.idle(host)
    assert chat.texts() == []


@pytest.mark.parametrize("survives", [False, True])
@pytest.mark.parametrize("platform", [{"on_unknown": "resend"}, {"idempotent_for": 3600}])
async def test_killed_at_any_step_of_a_streamed_reply_the_chat_ends_whole(
    start_host, clock, stream, witness, platform, survives
):
    async def handler(turn):
        return stream(WORDS[2:])

    whole, chat = "".join(WORDS[2:]), FakeChat(clock, **platform)
    for step in itertools.count(1):
        room = f"room{step}"
        async with start_host(chat, [witness], handler=handler) as host:
            await chat.idle(host)
            start_host.store.crash_at(step, survives=survives)
            await chat.say(room, "hi")
            await clock.until(
                lambda room=room: start_host.store.crashed or whole in chat.texts(room)
            )
            await clock.advance(1)
            start_host.store.heal()
        async with start_host(chat, [witness], handler=handler):
            await clock.advance(30)

        texts = [text for text in chat.texts(room) if not text.endswith(DUPLICATE_MARK)]
        if any(result.to == f"bot:{room}" for result in witness.undelivered):
            assert "on_unknown" in platform
            assert texts[-1] == whole
        else:
            assert texts == [whole] or chat.texts(room) == [f"{whole}\n{DUPLICATE_MARK}"]
        if not start_host.store.crashed:
            break
    assert step > 8


async def test_a_preview_is_removed_after_an_outage_that_outlasts_its_removal(
    start_host, chat, clock, stream
):
    chat.faults.inject(Fault.ERROR, operation=Operation.DELETE, times=11)
    async with start_host(chat) as host:
        await finished(host, chat, clock, stream(then=lambda: host.send(chat.address, "news")))
        await finished(host, chat, clock, "next")
        assert chat.texts()[1:] == ["news", WHOLE, "next"]
        await clock.until(lambda: chat.texts() == ["news", WHOLE, "next"], within=3600)


async def test_a_preview_whose_final_cannot_be_stored_goes_once_the_store_is_back(
    start_host, chat, clock, stream
):
    async def fill_the_disk():
        await clock.sleep(2)
        start_host.store.fail_writes()

    async with start_host(chat) as host:
        with pytest.raises(StoreError):
            await clock.run(host.send(chat.address, stream(then=fill_the_disk)))
        assert chat.texts() == [WHOLE]
        start_host.store.heal()
        await clock.until(lambda: not chat.texts())


async def test_a_final_that_the_preview_may_already_show_is_marked(start_host, chat, clock, stream):
    async def lose_an_answer_then_refuse():
        await clock.sleep(2)
        chat.faults.inject(Fault.POST_THEN_ERROR, operation=Operation.EDIT)
        chat.faults.inject(Fault.PERMISSION, operation=Operation.EDIT)

    async with start_host(chat) as host:
        await finished(host, chat, clock, stream(then=lose_an_answer_then_refuse))
    assert chat.texts() == [f"{WHOLE}\n{DUPLICATE_MARK}"]


@pytest.mark.parametrize("seconds", [0, 5], ids=["no draft", "a whole draft"])
async def test_a_lost_preview_is_no_unmarked_twin_of_its_final(start_host, clock, seconds):
    async def handler(turn):
        await turn.step("think", clock.sleep, 1)
        yield "All of it."
        if seconds:
            await clock.sleep(seconds)

    chat = FakeChat(clock, on_unknown="resend")
    chat.faults.inject(Fault.POST_THEN_HANG_UP, times=bool(seconds))
    await chat.say("room", "hi")
    async with start_host(chat, handler=handler):
        await clock.advance(60)
    assert chat.texts() == ["All of it.", *[f"All of it.\n{DUPLICATE_MARK}"] * bool(seconds)]
    assert "edit" not in [operation for operation, _ in chat.faults.requests]


@pytest.mark.parametrize("final", [None, Message("done", attachments=b"file")])
async def test_a_previews_removal_takes_the_route_of_its_turn(start_host, clock, final):
    routes = []

    class Routed(FakeChannel):
        @hookimpl
        async def handle_webhook(self, inbox):
            event = Event(id="1", conversation="room", sender=Sender("ann"), text="hi", route="eu")
            return await accept_webhook(inbox, [event])

        @hookimpl
        async def delete(self, call, context):
            routes.append(call.part.route)

    async def handler(turn):
        await turn.status("Thinking")
        await clock.sleep(5)
        return final

    async with start_host(FakeChat(clock, webhook=True, channel=Routed), handler=handler) as host:
        await host.handle_webhook("bot", b"", {})
        await clock.until(lambda: routes, within=10)
    assert routes == ["eu"]


async def test_a_new_owner_posts_no_draft_that_a_dead_stream_left(
    start_host, chat, clock, monkeypatch
):
    async def stalls():
        yield "Half an"
        await anyio.sleep_forever()

    # As if an owner had been there to take the draft, and had died with the stream.
    monkeypatch.setattr(PreviewOutbox, "takes_draft", AsyncMock(return_value=True))
    store = start_host.store.connect(lambda: host._halt())
    host = Host(store, {"bot": chat.account()}, worker=False, clock=clock)
    async with anyio.create_task_group() as tasks, host:
        await host.enqueue(chat.address, "Hello")
        tasks.start_soon(host.enqueue, chat.address, stalls())
        await clock.advance(1)
        await crash(host)
        tasks.cancel_scope.cancel()

    async with start_host(chat) as host:
        await chat.idle(host)
    assert chat.texts() == ["Hello"]
