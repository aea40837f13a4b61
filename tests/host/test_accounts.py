import asyncio

import anyio
import pytest
from attrs import define, frozen

from msglife_core import AddressError, ConfigError, Host, Message, MsglifeError, hookimpl
from msglife_core.sdk import Secret, Sent
from msglife_core.testing import FakeChannel, FakeChat, Fault, serving


@frozen
class Settings:
    token: Secret
    rooms: tuple[str, ...] = ()
    loud: bool = False


@define(eq=False)
class Recording:
    settings: Settings

    @hookimpl
    def send(self):
        return Sent(f"{self.settings.token.reveal()}/{self.settings.rooms}/{self.settings.loud}")


async def test_settings_come_from_the_environment_unless_code_gives_them(
    msglife_store, monkeypatch
):
    monkeypatch.setenv("MSGLIFE_MY_BOT_TOKEN", "from-env")
    monkeypatch.setenv("MSGLIFE_MY_BOT_ROOMS", "a, b")
    monkeypatch.setenv("MSGLIFE_MY_BOT_LOUD", "true")
    async with Host(msglife_store, {"my-bot": {"plugin": Recording, "loud": False}}) as host:
        assert (await host.send("my-bot:1", "x")).receipt.primary_id == "from-env/('a', 'b')/False"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"plugin": Recording, "tokn": "x"}, "unknown setting 'tokn'; did you mean 'token'"),
        ({"plugin": Recording, "loud": "very"}, "loud must be true or false"),
        ({"plugin": Recording, "on_unknown": "retry"}, "one of hold, resend"),
        ({"plugin": Recording, "ack": "after_durable_send"}, "can only be manual"),
        ({"plugin": Recording, "proxy": "localhost:3128"}, "proxy must be an http"),
        ({"plugin": "carrier-pigeon"}, "install the package msglife-carrier-pigeon"),
        ({"plugin": "consol"}, "did you mean 'console'"),
    ],
)
def test_a_wrong_setting_is_named(msglife_store, settings, cause):
    with pytest.raises(ConfigError, match=cause):
        Host(msglife_store, {"bot": settings})


async def test_a_broken_plugin_disables_only_its_accounts(start_host, chat, witness):
    class Misspelt:
        @hookimpl
        def send(self): ...

        @hookimpl
        def reconcile_unkown_send(self): ...

    async with start_host(chat, [witness], accounts={"other": Misspelt}) as host:
        assert (await host.send(chat.address, "x")).status == "sent"
        with pytest.raises(ConfigError, match="reconcile_unkown_send"):
            await host.send("other:1", "x")
    assert "disabled" in [state for state, _ in witness.states]


async def test_without_its_token_a_process_stores_for_the_owner(msglife_store):
    without, with_token = (
        {"bot": {"plugin": Recording}},
        {"bot": {"plugin": Recording, "token": "abcd"}},
    )
    async with Host(msglife_store, without) as web:
        with pytest.raises(ConfigError, match=r"no token; .*MSGLIFE_BOT_TOKEN"):
            await web.send("bot:1", "x")
        async with Host(msglife_store, with_token):
            assert (await web.send("bot:1", "x")).receipt.primary_id.startswith("abcd")


async def test_order_holds_across_processes(start_host, chat):
    async with start_host(chat) as owner, start_host(chat) as other:
        await owner.send(chat.address, "0")
        for n in range(1, 9, 2):
            await other.enqueue(chat.address, str(n))
            await owner.send(chat.address, str(n + 1))
    assert chat.texts() == list("012345678")


async def test_a_host_that_is_no_worker_takes_the_account_only_for_its_own_send(
    msglife_store, chat
):
    async with Host(msglife_store, {"bot": chat.account()}, worker=False) as host:
        await host.enqueue(chat.address, "a")
        await chat.idle(host)
        assert chat.texts() == []
        assert (await host.send(chat.address, "b")).status == "sent"
    assert chat.texts() == ["a", "b"]


async def test_a_host_that_serves_is_handed_the_account(start_host, chat, clock, echo):
    await chat.say("room", "hi")
    async with start_host(chat) as sender, start_host(chat, handler=echo):
        await clock.until(lambda: chat.texts() == ["re: hi"], within=0)
        assert (await sender.send(chat.address, "still works")).status == "sent"


async def test_another_bot_cannot_deliver_this_ones_queue(start_host, chat, clock):
    async with start_host(chat) as host:
        await host.send(chat.address, "first")
        chat.online = False
        await host.enqueue(chat.address, "queued")
    stranger = FakeChat(clock)
    stranger.bot_id = "another-bot"
    async with start_host(stranger, token="another-token") as host:
        with pytest.raises(ConfigError, match="unfinished work of the bot Fake bot"):
            await host.send(chat.address, "the stranger's own")
    chat.online = True
    async with start_host(chat) as host:
        await clock.until(lambda: len(chat.texts()) == 2)
    assert (stranger.texts(), chat.texts()) == ([], ["first", "queued"])


async def test_another_bot_may_take_a_name_that_has_nothing_unfinished(start_host, clock, echo):
    for bot in ("first-bot", "second-bot"):
        chat = FakeChat(clock)
        chat.bot_id = bot
        await chat.say("room", "the same event id")
        async with start_host(chat, handler=echo, token=bot) as host:
            await chat.idle(host)
        assert len(chat.texts()) == 1


async def test_accounts_come_go_and_get_new_tokens_while_serving(start_host, chat, clock, echo):
    late = FakeChat(clock)
    settings = late.account() | {"allow_from": "*"}
    async with start_host(chat, handler=echo) as host:
        await host.add_account("late", settings)
        late.faults.inject(Fault.AUTH)
        await late.say("room", "hi")
        await late.idle(host)
        assert late.texts() == []

        await host.add_account("late", settings | {"token": "a-new-token"})
        await clock.until(lambda: late.texts() == ["re: hi"])

        await host.remove_account("late")
        with pytest.raises(AddressError):
            await host.send("late:room", "x")


async def test_a_host_that_only_sends_never_receives(start_host, chat, clock):
    await chat.say("room", "hi")
    async with start_host(chat) as host:
        await host.send(chat.address, "x")
        await clock.advance(60)
    assert not chat.acknowledged


async def test_a_channel_whose_background_task_fails_is_opened_again(start_host, clock):
    class Fragile(FakeChannel):
        @hookimpl
        async def open(self):
            async def fail_once():
                if len(opened) == 1:
                    await clock.sleep(5)
                    raise ConnectionError

            opened.append(clock.now())
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(fail_once)
                yield

    opened = []
    chat = FakeChat(clock, channel=Fragile)
    async with start_host(chat) as host:
        await host.send(chat.address, "a")
        await clock.advance(10)
        await host.send(chat.address, "b")
    assert (len(opened), chat.texts()) == (2, ["a", "b"])


async def test_a_source_that_keeps_failing_is_reported_and_recovers(
    start_host, chat, clock, echo, witness
):
    async with start_host(chat, [witness], handler=echo) as host:
        await chat.idle(host)
        chat.online = False
        await chat.say("room", "hi")
        await clock.advance(60)
        assert witness.states[-1] == ("unreachable", "connection refused")
        chat.online = True
        await clock.until(chat.texts)
        assert witness.states[-1] == ("ready", "Fake bot")


async def test_cancelling_the_hosts_task_finishes_the_call_in_flight(start_host, clock):
    class Slow(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            in_flight.set()
            await anyio.sleep(0.05)
            return await super().send(call, context)

    async def application():
        async with start_host(chat) as host:
            await host.send(chat.address, "x", key="k")

    chat, in_flight = FakeChat(clock, channel=Slow), anyio.Event()
    task = asyncio.create_task(application())
    await in_flight.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    async with start_host(chat) as host:
        assert (await host.send(chat.address, "x", key="k", timeout=0)).status == "sent"


async def test_the_callers_exception_leaves_the_host_unwrapped(msglife_store):
    host = Host(msglife_store)
    with pytest.raises(KeyError):
        async with host:
            raise KeyError
    with pytest.raises(MsglifeError, match="async with"):
        await host.send("bot:1", "x")


async def test_serving_can_stop_and_start_again(start_host, chat, echo):
    async with start_host(chat) as host:
        for text in "ab":
            await chat.say("room", text)
            async with serving(host, echo):
                await chat.idle(host)
    assert chat.texts() == ["re: a", "re: b"]


async def test_a_host_can_be_entered_in_one_task_and_left_in_another(chat, tmp_path):
    host = Host(tmp_path / "store.db", {"bot": chat.account()})
    await asyncio.create_task(host.__aenter__())
    await host.enqueue(chat.address, "hello")
    await asyncio.create_task(host.__aexit__(None, None, None))
    assert chat.texts() == ["hello"]


async def test_an_observer_may_be_given_as_its_class(start_host, chat):
    class Shouter:
        @hookimpl
        def message_sending(self, message):
            return Message(message.text.upper())

    async with start_host(chat, [Shouter]) as host:
        await host.send(chat.address, "hello")
    assert chat.texts() == ["HELLO"]


@pytest.mark.parametrize(
    "arguments", [{"store": {"console": {}}}, {"accounts": ["console"]}, {"observers": "otel"}]
)
def test_an_argument_of_the_wrong_shape_is_named(arguments):
    with pytest.raises(ConfigError, match=next(iter(arguments))):
        Host(**arguments)
