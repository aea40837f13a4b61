import pytest

from msglife_core import AddressError, InvalidMessage, Message, Outbox
from msglife_core.sdk import Rate
from msglife_core.testing import FakeChat


def addresses(count):
    return [f"bot:r{number}" for number in range(count)]


@pytest.mark.parametrize(("text", "parts"), [("Sale", 1), ("word " * 50, 3)])
async def test_it_foretells_the_count_and_the_duration(start_host, clock, text, parts):
    rates = [Rate("all", 5, 60), Rate("chat {conversation}", 3, 1)]
    chat, listed = FakeChat(clock, rates=rates, text_limit=100), [*addresses(12), " bot: r7"]
    async with start_host(chat, pace=True) as host:
        estimate = await host.estimate_broadcast(listed, text)
        assert ([each async for each in host.broadcasts()], chat.texts("r0")) == ([], [])

        sale, began = await host.broadcast(listed, text), clock.monotonic()
        await clock.until(lambda: len(chat.faults.requests) == 12 * parts, within=600)
        taken = clock.monotonic() - began
        progress = await sale.wait()

    assert (estimate.total, estimate.is_paced) == (progress.sent, True) == (12, True)
    assert estimate.seconds == pytest.approx(taken, rel=0.1)
    assert progress.accounts == ("bot",)


async def test_a_limit_for_each_chat_does_not_pace_it(start_host, clock):
    chat = FakeChat(clock, rates=[Rate("chat {conversation}", 1, 60)], calls_in_flight=10)
    async with start_host(chat, pace=True) as host:
        estimate = await host.estimate_broadcast(addresses(3000) * 2, "Sale")
    assert (estimate.total, estimate.seconds, estimate.is_paced) == (3000, 75, False)


async def test_it_refuses_what_a_broadcast_would(start_host, chat):
    async with start_host(chat) as host:
        with pytest.raises(AddressError, match="Recipient 2"):
            await host.estimate_broadcast(["bot:a", "b"], "Sale")
        with pytest.raises(InvalidMessage, match=r"nothing\.png"):
            await host.estimate_broadcast(["bot:a"], Message(attachments="nothing.png"))


def test_an_outbox_estimates_and_resolves_too(tmp_path):
    with Outbox(tmp_path / "bot.db", {"bot": {"plugin": "console"}}) as outbox:
        assert outbox.estimate_broadcast(iter(addresses(3)), "Sale").total == 3
        assert outbox.resolve_address(" bot : me") == "bot:me"
        with pytest.raises(AddressError, match="did you mean 'bot'"):
            outbox.resolve_address("bots:me")
