"""A chat that writes faster than the bot's replies can go."""

import asyncio

from msglife_core.testing import serving


async def test_replies_stop_queueing_once_a_stall_is_over(start_host, chat, clock, monkeypatch):
    """A turn takes three writes if its reply finds the chat free, and five if it queues."""
    # A busy machine must not look like another stall.
    monkeypatch.setattr("msglife_core._outbound.submit._LONGEST_WAIT_FOR_CALLS", 60)
    texts, all_are_sorted = [f"m{number}" for number in range(40)], asyncio.Event()

    async def handler(turn):
        await all_are_sorted.wait()
        if turn.text == texts[0]:
            for _ in range(3):
                await host.enqueue(chat.address, "queued")
        return turn.text

    async with start_host(chat) as host, serving(host, handler):
        for text in texts:
            await chat.say(chat.conversation, text)
        await clock.settle()
        before = start_host.store.writes
        all_are_sorted.set()
        await clock.until(lambda: texts[-1] in chat.texts(), within=0)
        assert start_host.store.writes - before < 4 * len(texts)
    assert chat.texts() == ["queued"] * 3 + texts
