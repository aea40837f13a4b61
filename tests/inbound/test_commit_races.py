"""Turns whose commits meet a redelivery, a lost answer or a lost lease."""

import asyncio

from msglife_core import RetryLater, StoreError, hookimpl
from msglife_core._store.owned import OwnedStore
from msglife_core.sdk import Event, Sender
from msglife_core.sdk.store import LeaseLost
from msglife_core.testing import FakeChannel, FakeChat, crash, serving


async def test_a_redelivery_that_arrives_as_its_turn_ends_is_acknowledged(
    start_host, clock, monkeypatch
):
    class Twice(FakeChannel):
        @hookimpl
        async def receive(self, inbox):
            event = Event(id="1", conversation="room", sender=Sender("person"), text="hi")
            await inbox.accept([event])
            await clock.sleep(1)
            monkeypatch.setattr(type(inbox), "_journal", slowly(type(inbox)._journal))
            acks.append(await (await inbox.accept([event])).wait())

    def slowly(journal):
        async def commit(*arguments):
            await clock.sleep(2)
            return await journal(*arguments)

        return commit

    async def handler(turn):
        await clock.sleep(2)

    acks = []
    async with start_host(
        FakeChat(clock, channel=Twice), handler=handler, ack="after_agent_dispatch"
    ):
        await clock.advance(10)
    assert acks == [True]


async def test_a_drop_whose_commit_seemed_to_fail_is_acknowledged_and_reported(
    start_host, chat, clock, echo, witness, monkeypatch
):
    write, unconfirmed = OwnedStore.write, []

    def write_and_lose_the_answer(store, work):
        def run(tx):
            value = work(tx)
            if not unconfirmed and tx.execute("SELECT 1 FROM msglife_inbox WHERE state='dropped'"):
                unconfirmed.append(commit)
                commit.error = StoreError("Syncing failed.", maybe_stored=True)
            return value

        commit = write(store, run)
        return commit

    monkeypatch.setattr(OwnedStore, "write", write_and_lose_the_answer)
    message = await chat.say("room", "hi", is_bot=True)
    async with start_host(chat, [witness], handler=echo, ack="after_durable_send"):
        await clock.advance(10)
    assert unconfirmed
    assert (chat.acknowledged, witness.dropped) == ({message.id}, [("hi", "bot")])


async def test_a_host_that_has_lost_the_account_leaves_its_reply_for_the_next_owner(
    start_host, chat, clock, echo, monkeypatch
):
    write = OwnedStore.write

    def refuse(tx):
        raise LeaseLost("Another process owns the account.")

    async def lose_the_lease(turn):
        monkeypatch.setattr(OwnedStore, "write", lambda store, work: write(store, refuse))
        await turn.status("thinking")
        await clock.sleep(2)
        return "Done"

    await chat.say("room", "hi")
    async with start_host(chat) as host, serving(host, lose_the_lease):
        await clock.advance(10)
        await crash(host)
    monkeypatch.setattr(OwnedStore, "write", write)
    async with start_host(chat, handler=echo) as host:
        await chat.idle(host)
    assert [message.text for message in chat.chats.history("room")] == ["hi", "Done"]


async def test_a_turn_that_comes_due_while_the_last_one_s_end_is_retried_runs(
    start_host, chat, clock
):
    async def handler(turn):
        if turn.text == "first":
            await chat.say("room", "second")
            await clock.sleep(0.9)
            start_host.store.fail_writes(3, containing="re: first")
        return f"re: {turn.text}"

    async with start_host(chat) as host, serving(host, handler, debounce=1):
        await chat.say("room", "first")
        await clock.until(lambda: len(chat.texts()) == 2, within=15)


async def test_an_interrupt_does_not_wait_out_the_turn_that_it_stops(start_host, chat, clock):
    async def handler(turn):
        if turn.text == "/stop":
            return "stopped"
        await is_seen.wait()
        raise RetryLater(3600)

    def is_interrupt(event):
        if event.text == "/stop":
            is_seen.set()
        return is_seen.is_set()

    is_seen = asyncio.Event()
    async with start_host(chat) as host, serving(host, handler, interrupt=is_interrupt):
        await chat.say("room", "work")
        await clock.advance(1)
        await chat.say("room", "/stop")
        await clock.until(chat.texts, within=1)
    assert chat.texts() == ["stopped"]


async def test_serving_can_be_stopped_while_the_store_fails_its_start(
    start_host, chat, clock, echo
):
    async with start_host(chat) as host:
        await host.send(chat.address, "hi")
        start_host.store.fail_writes()
        serve = asyncio.create_task(host.serve(echo))
        await clock.advance(1)
        serve.cancel()
        await clock.until(serve.done, within=1)
        start_host.store.heal()
