"""What a webhook stores with its events reaches the account's owner, whoever took it."""

import json

import anyio
import pytest

from msglife_core import hookimpl
from msglife_core.sdk import Event, Sender, accept_webhook
from msglife_core.testing import FakeChannel, FakeChat, serving


@pytest.fixture
def seen():
    """The channel's state at each send."""
    return []


@pytest.fixture
def chat(clock, seen):
    class Regional(FakeChannel):
        @hookimpl
        async def handle_webhook(self, request, inbox):
            ids, state = request.json()
            events = [Event(id=id, conversation=id, sender=Sender("ann"), text="hi") for id in ids]
            return await accept_webhook(inbox, events, state=state)

        @hookimpl
        async def send(self, call, context):
            seen.append((call.conversation, dict(context.state)))
            context.state["last"] = call.conversation
            return await super().send(call, context)

    return FakeChat(clock, webhook=True, channel=Regional)


async def post(host, ids, **state):
    return (await host.handle_webhook("bot", json.dumps([ids, state]).encode(), {})).status


async def test_the_owner_has_it_before_it_answers(start_host, chat, clock, echo, seen):
    async with start_host(chat) as owner, serving(owner, echo), start_host(chat) as web:
        assert await post(web, ["a"], region="emea", old=1) == 200
        await clock.until(lambda: chat.texts("a"), within=0)
        assert await post(web, ["b"], region="apac", old=None) == 200
        await clock.until(lambda: chat.texts("b"), within=0)

    assert seen == [("a", {"region": "emea", "old": 1}), ("b", {"region": "apac", "last": "a"})]


async def test_an_owner_that_finds_the_event_before_the_signal_has_it(
    start_host, chat, clock, echo, seen, monkeypatch
):
    async with start_host(chat) as owner, serving(owner, echo), start_host(chat) as web:
        await post(owner, ["first"])
        await clock.until(lambda: seen, within=0)
        with monkeypatch.context() as patch, anyio.fail_after(20):
            patch.setattr("msglife_core._store.signals.accounts_signalled", lambda *_, **__: [])
            await post(web, ["theirs"], region="emea")
            await post(owner, ["ours"])
            await clock.until(lambda: len(seen) == 3, within=0)

    assert dict(seen)["theirs"]["region"] == "emea"


async def test_it_waits_for_the_next_owner_and_is_stored_only_with_its_events(
    start_host, chat, clock, echo, seen
):
    async with start_host(chat) as owner, serving(owner, echo), start_host(chat) as web:
        assert await post(web, [], region="emea") == 200
        start_host.store.fail_writes(1, containing="refused")
        assert await post(web, ["refused"], region="apac") == 503
    async with start_host(chat) as host:
        await host.send("bot:room", "hello")

    assert seen == [("room", {"region": "emea"})]
